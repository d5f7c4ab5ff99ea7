/* The probes of probes.c with a descriptor of known length, as Fortran passes it. */
#pragma once

#include "state.h"

/* Fortran calls through an implicit interface: the id by reference, the descriptor's length last. Compilers append
 * no, one or two underscores to a name. */
#define EXPORTED __attribute__((visibility("protected")))
#define FORTRAN(name, parameters)                                                                                      \
    EXPORTED void opari_py_f_##name parameters __attribute__((alias("opari_py_f_" #name "_")));                        \
    EXPORTED void opari_py_f_##name##__ parameters __attribute__((alias("opari_py_f_" #name "_")));                    \
    EXPORTED void opari_py_f_##name##_ parameters

/* Older compilers pass the length as an int; the low half is right for all. */
#define DESCRIBED (const uint64_t *id, const char *descriptor, unsigned length)

HIDDEN void opy_count(uint64_t id, Text descriptor);

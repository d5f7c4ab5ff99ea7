/* What the files of the OMPT adapter ask of each other. */
#ifndef OPARI_PY_OMPT_ADAPTER_H
#define OPARI_PY_OMPT_ADAPTER_H

#include "../devices/devices.h"
#include "../symbols/symbols.h"
#include "interface.h"

/* How the times of a device's work are known. */
typedef enum { TIMING_WAITED, TIMING_BLOCKING, TIMING_TRACED } Timing;

/* Null unless LLVM's offloading library is loaded. */
extern void __tgt_register_lib(void *images) __attribute__((weak));

#pragma GCC visibility push(hidden)

/* tool.c */
bool opo_listen(int event, Routine callback, int least);

/* target.c */
extern bool opo_operations_have_ends;
void opo_listen_to_targets(Lookup lookup);
bool opo_in_target(void);
bool opo_defer(ToolData *task, int flags, const void *return_address);

/* tracing.c */
void opo_listen_to_devices(void);
bool opo_is_device(int number);
int opo_only_device(void);
void opo_use_device(const Work *work);
Timing opo_timing(const Work *work);
void opo_forget_devices(void);

/* ompt_host/, which only the library for `run --ompt` has */
__attribute__((weak)) void opo_listen_to_host(Lookup lookup);
/* libraries/, which only the library for `run --libraries` has */
extern const bool opl_mixes_with_probes __attribute__((weak));
__attribute__((weak)) bool opl_is_in_stub(const void *address);

#pragma GCC visibility pop

#endif

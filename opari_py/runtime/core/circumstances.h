/* Facts about the machine, the command and the settings under which a process ran. All want the recording's lock. */
#pragma once

#include "state.h"

HIDDEN void opy_record_circumstances(void);
/* Does nothing once it has found one. */
HIDDEN void opy_record_library(void);
HIDDEN void opy_note_use_of_mpi(void);
/* A fact is a word, a blank and a text. */
HIDDEN void opy_record_fact(const char *word, const char *text, size_t length);
/* commit.c. `buffer` has two paths' room. */
HIDDEN void opy_record_commit(char *buffer);

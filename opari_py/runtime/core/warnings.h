/* The core's side of opari_py_warn. */
#pragma once

#include "state.h"

HIDDEN void opy_remember_standard_error(Core *core);
HIDDEN void opy_store_warnings(void);

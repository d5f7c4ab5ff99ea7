/* The part of the OpenACC profiling interface that is used here, with the specification's values and layouts.
 *
 * It stands in for acc_prof.h, which only OpenACC compilers have.
 */
#ifndef OPARI_PY_OPENACC_INTERFACE_H
#define OPARI_PY_OPENACC_INTERFACE_H

#include <stddef.h>
#include <sys/types.h>

/* clang-format off */
enum {
    EV_ALLOC = 8, EV_FREE = 9, EV_ENTER_DATA_START = 10, EV_ENTER_DATA_END = 11, EV_EXIT_DATA_START = 12,
    EV_EXIT_DATA_END = 13, EV_UPDATE_START = 14, EV_UPDATE_END = 15, EV_COMPUTE_CONSTRUCT_START = 16,
    EV_COMPUTE_CONSTRUCT_END = 17, EV_ENQUEUE_LAUNCH_START = 18, EV_ENQUEUE_UPLOAD_START = 20,
    EV_ENQUEUE_DOWNLOAD_START = 22, EV_WAIT_END = 25,
};
enum { REG = 0 };
/* The specification leaves these to the library. */
enum { DEVICE_HOST = 2, GCC_ASYNC_SYNC = -2, NVIDIA_ASYNC_SYNC = -1 };
/* clang-format on */

typedef struct {
    int event_type, valid_bytes, version;
    int device_type, device_number, thread_id;
    ssize_t async, async_queue;
    const char *src_file, *func_name;
    int line_no, end_line_no, func_line_no, func_end_line_no;
} ProfInfo;

typedef struct {
    int event_type, valid_bytes, parent_construct, implicit;
    void *tool_info;
    const char *var_name;
    size_t bytes;
    const void *host_ptr, *device_ptr;
} DataEventInfo;

typedef void (*ProfCallback)(ProfInfo *info, DataEventInfo *event, void *api);

#endif

/* Prints each event of OpenACC's profiling interface that the adapter uses. */
#include "../../runtime/openacc/interface.h"

#include <stdio.h>

extern void acc_prof_register(int event, ProfCallback callback, int mode) __attribute__((weak));

static const char *const names[] = {
    [EV_ALLOC] = "alloc",
    [EV_FREE] = "free",
    [EV_ENTER_DATA_START] = "enter_data",
    [EV_EXIT_DATA_START] = "exit_data",
    [EV_UPDATE_START] = "update",
    [EV_COMPUTE_CONSTRUCT_START] = "compute_construct",
    [EV_ENQUEUE_LAUNCH_START] = "enqueue_launch",
    [EV_ENQUEUE_UPLOAD_START] = "enqueue_upload",
    [EV_ENQUEUE_DOWNLOAD_START] = "enqueue_download",
    [EV_WAIT_END] = "wait",
};

static void print_event(ProfInfo *info, DataEventInfo *event, void *api)
{
    (void)event, (void)api;
    printf("event %s\n", names[info->event_type]);
}

__attribute__((constructor)) static void listen_to_all(void)
{
    for (int event = 0; acc_prof_register && event < (int)(sizeof names / sizeof *names); event++) {
        if (names[event])
            acc_prof_register(event, print_event, REG);
    }
}

/* An OMPT tool that prints what the library answers for each callback that the adapter uses. */
#include "../../runtime/ompt/interface.h"

#include <stdio.h>

static const struct {
    int event;
    const char *name;
} callbacks[] = {
    {CALLBACK_PARALLEL_BEGIN, "parallel_begin"},
    {CALLBACK_IMPLICIT_TASK, "implicit_task"},
    {CALLBACK_WORK, "work"},
    {CALLBACK_MASKED, "masked"},
    {CALLBACK_SYNC_REGION, "sync_region"},
    {CALLBACK_SYNC_REGION_WAIT, "sync_region_wait"},
    {CALLBACK_TASK_CREATE, "task_create"},
    {CALLBACK_TASK_SCHEDULE, "task_schedule"},
    {CALLBACK_MUTEX_ACQUIRE, "mutex_acquire"},
    {CALLBACK_FLUSH, "flush"},
    {CALLBACK_DEVICE_INITIALIZE, "device_initialize"},
    {CALLBACK_DEVICE_FINALIZE, "device_finalize"},
    {CALLBACK_TARGET, "target"},
    {CALLBACK_TARGET_DATA_OP, "target_data_op"},
    {CALLBACK_TARGET_SUBMIT, "target_submit"},
    {CALLBACK_TARGET_EMI, "target_emi"},
    {CALLBACK_TARGET_DATA_OP_EMI, "target_data_op_emi"},
    {CALLBACK_TARGET_SUBMIT_EMI, "target_submit_emi"},
};

static void ignore(void)
{
}

static int initialize(Lookup lookup, int initial_device, ToolData *data)
{
    (void)initial_device, (void)data;
    SetCallback set_callback = (SetCallback)lookup("ompt_set_callback");
    for (size_t i = 0; set_callback && i < sizeof callbacks / sizeof *callbacks; i++) {
        printf("callback %d %s\n", set_callback(callbacks[i].event, ignore), callbacks[i].name);
        set_callback(callbacks[i].event, NULL);
    }
    return 0;
}

static void finalize(ToolData *data)
{
    (void)data;
}

Tool *ompt_start_tool(unsigned version, const char *library)
{
    static Tool tool = {initialize, finalize, {0}};
    printf("library %s (%u)\n", library, version);
    return &tool;
}

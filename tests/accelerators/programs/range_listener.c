/* Prints each range. It is a tool for NVTX, with NVIDIA's own headers, and also stands in for the ROCTx library. */
#define _GNU_SOURCE
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <unistd.h>

int roctxRangePushA(const char *name)
{
    return printf("%d push %s\n", gettid(), name);
}

int roctxRangePop(void)
{
    return printf("%d pop\n", gettid());
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)roctxRangePushA;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)roctxRangePop;
    return 1;
}

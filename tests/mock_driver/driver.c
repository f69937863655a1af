/* The driver's calls: cards, contexts, modules and launches. Any other prints its name and fails. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

Card cards[N_CARDS] = {
    {"Mock Hopper", 90, 132, 8ul << 30},
    {"Mock Ampere", 86, 28, 8ul << 30},
    {"Mock Volta", 70, 80, 8ul << 30},
};

/* Python sets these. */
CUresult mock_start_error;
void *(*mock_refusal)(const char *name);
void (*mock_on_launch)(const char *name, int card, const unsigned *sizes, CUstream, void **values);

/* Cards */

CUresult cuInit(unsigned flags) { return mock_start_error; }

CUresult cuDriverGetVersion(int *version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = N_CARDS;
    return mock_start_error;
}

CUresult cuDeviceGet(CUdevice *device, int number) {
    *device = number;
    return number >= 0 && number < N_CARDS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    snprintf(name, room, "%s", cards[device].name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    *uuid = (CUuuid){{cards[device].chip}};
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device) {
#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]
    const Card *card = &cards[device];
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) = card->chip / 10,
        ATTRIBUTE(COMPUTE_CAPABILITY_MINOR) = card->chip % 10,
        ATTRIBUTE(MULTIPROCESSOR_COUNT) = card->n_multiprocessors,
        ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) = card->chip % 10 ? 64 : 2,
        ATTRIBUTE(CLOCK_RATE) = 1700000,
        ATTRIBUTE(MEMORY_CLOCK_RATE) = 7500000,
        ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 384,
        ATTRIBUTE(MAX_THREADS_PER_BLOCK) = 1024,
        ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = 1536,
        ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = 48 << 10,
        ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
        ATTRIBUTE(WARP_SIZE) = 32,
    };
    if (which >= CU_DEVICE_ATTRIBUTE_MAX) return CUDA_ERROR_INVALID_VALUE;
    *value = values[which];
    return CUDA_SUCCESS;
}

/* Contexts: each thread has a stack, whose lowest entry is "none". */

enum { DEEPEST = 64 };
static __thread Card *contexts[DEEPEST];
static __thread int top;

Card *current_card(void) { return contexts[top]; }

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = &cards[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return CUDA_SUCCESS; }

CUresult cuCtxGetCurrent(CUcontext *context) {
    *context = current_card();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    if (top + 1 == DEEPEST) return CUDA_ERROR_OUT_OF_MEMORY;
    contexts[++top] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    if (!top) return CUDA_ERROR_INVALID_CONTEXT;
    if (context) *context = current_card();
    top--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    cuCtxPopCurrent(NULL);
    return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
    Card *card = context ? context : current_card();
    if (!card) return CUDA_ERROR_INVALID_CONTEXT;
    *device = card - cards;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) { return cuCtxGetDevice_v2(device, NULL); }

static Card *card_of(CUstream stream) {
    return stream > CU_STREAM_PER_THREAD ? stream->card : current_card();
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    return (*context = card_of(stream)) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

/* Code. CuPy loads modules, which belong to one card. Numba loads libraries, which serve all. */

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return (*module = (CUmodule)current_card()) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuModuleUnload(CUmodule module) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = (CUfunction)module;
    return CUDA_SUCCESS;
}

/* A cubin is an ELF file, in whose flags the second byte is the chip. */
enum { CHIP_IN_CUBIN = 49 };

struct CUlib_st {
    int chip;
};

struct CUkern_st {
    int chip;
    char name[];
};

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned n_jit_options, CUlibraryOption *options,
                           void **values, unsigned n_options) {
    if (memcmp(image, "\177ELF", 4)) return CUDA_ERROR_INVALID_IMAGE;
    *library = malloc(sizeof **library);
    (*library)->chip = ((const unsigned char *)image)[CHIP_IN_CUBIN];
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) {
    free(library);
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    *kernel = malloc(sizeof **kernel + strlen(name) + 1);
    (*kernel)->chip = library->chip;
    strcpy((*kernel)->name, name);
    return CUDA_SUCCESS;
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute which, CUkernel kernel,
                              CUdevice device) {
    *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return CUDA_SUCCESS;
}

/* Launches: they are checked and reported, and compute nothing. */

static CUresult check_launch(const unsigned sizes[6], CUstream stream) {
    static const unsigned most[6] = {0x7fffffff, 65535, 65535, 1024, 1024, 64};
    if (!current_card()) return CUDA_ERROR_INVALID_CONTEXT;
    if (card_of(stream) != current_card()) return CUDA_ERROR_INVALID_HANDLE;
    for (int i = 0; i < 6; i++)
        if (!sizes[i] || sizes[i] > most[i]) return CUDA_ERROR_INVALID_VALUE;
    return sizes[3] * sizes[4] * sizes[5] > 1024 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **values, void **extra) {
    if ((Card *)function != current_card()) return CUDA_ERROR_INVALID_HANDLE;
    return check_launch((unsigned[]){grid_x, grid_y, grid_z, block_x, block_y, block_z}, stream);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **values,
                          void **extra) {
    const unsigned sizes[] = {config->gridDimX,  config->gridDimY,  config->gridDimZ,
                              config->blockDimX, config->blockDimY, config->blockDimZ};
    CUkernel kernel = (CUkernel)function;
    CUresult error = check_launch(sizes, config->hStream);
    if (error) return error;
    if (kernel->chip != current_card()->chip) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (mock_on_launch)
        mock_on_launch(kernel->name, current_card() - cards, sizes, config->hStream, values);
    return CUDA_SUCCESS;
}

/* Errors, and the table of calls */

CUresult cuGetErrorName(CUresult error, const char **name) {
    static __thread char text[32];
    snprintf(text, sizeof text, "CUresult %d", error);
    *name = text;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) { return cuGetErrorName(error, text); }

/* NVRTC asks for this without a check that it exists. Refused, it does without the driver's cache. */
CUresult cuGetExportTable(const void **table, const CUuuid *id) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
    char revised[128];
    snprintf(revised, sizeof revised, "%s_v2", name);
    void *self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *first = dlsym(self, name), *second = dlsym(self, revised);
    *address = second && (!first || version >= 13000) ? second : first;
    if (!*address) *address = mock_refusal(name);
    if (status) *status = CU_GET_PROC_ADDRESS_SUCCESS;
    return CUDA_SUCCESS;
}

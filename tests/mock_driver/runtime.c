/* The runtime's calls about cards, streams and errors, which `library.py` hands to CuPy. */
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

/* The driver's errors and the runtime's have the same numbers. */
#define AS_RUNTIME(call) ((cudaError_t)(call))

Card *started_card(void) {
    if (!current_card()) cuCtxSetCurrent(&cards[0]);
    return current_card();
}

cudaError_t cudaGetDeviceCount(int *count) { return AS_RUNTIME(cuDeviceGetCount(count)); }

cudaError_t cudaDriverGetVersion(int *version) { return AS_RUNTIME(cuDriverGetVersion(version)); }

cudaError_t cudaRuntimeGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *number) {
    *number = current_card() ? current_card() - cards : 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int number) {
    CUresult error = cuDeviceGet(&number, number);
    return AS_RUNTIME(error ? error : cuCtxSetCurrent(&cards[number]));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr which, int number) {
    CUresult error = cuDeviceGet(&number, number);
    return AS_RUNTIME(error ? error : cuDeviceGetAttribute(value, (int)which, number));
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int number) {
    if (cuDeviceGet(&number, number)) return cudaErrorInvalidDevice;
    const Card *card = &cards[number];
    *properties = (struct cudaDeviceProp){
        .major = card->chip / 10,
        .minor = card->chip % 10,
        .multiProcessorCount = card->n_multiprocessors,
        .totalGlobalMem = card->total_bytes,
        .maxThreadsPerBlock = 1024,
        .warpSize = 32,
    };
    strcpy(properties->name, card->name);
    return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int number, int peer) {
    *can = 0;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    *stream = malloc(sizeof **stream);
    (*stream)->card = started_card();
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    stream->card = NULL; /* and not freed, so that a later launch on it fails every time */
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    *status = cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaGetLastError(void) { return cudaSuccess; }

const char *cudaGetErrorName(cudaError_t error) {
#define NAME(error) case error: return #error
    switch (error) {
        NAME(cudaErrorInsufficientDriver);
        NAME(cudaErrorInvalidDevice);
        NAME(cudaErrorInvalidResourceHandle);
        NAME(cudaErrorInvalidValue);
        NAME(cudaErrorMemoryAllocation);
        NAME(cudaErrorNoDevice);
        NAME(cudaErrorNotReady);
        NAME(cudaErrorNotSupported);
        default: return "cudaErrorUnknown";
    }
}

const char *cudaGetErrorString(cudaError_t error) { return "said the mock driver"; }

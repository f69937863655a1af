/* The calls about memory, copies and events.
 *
 * A queued copy happens as late as it may: when the host waits for it. So a pinned buffer that is
 * read or refilled too soon gives wrong bytes on every run. All streams share the one queue.
 */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* While a thread is dry, its copies change no memory but the host's, which they fill with zeros. */
static __thread int is_dry;

void mock_set_dry(int value) { is_dry = value; }

/* The queue */

typedef struct Copy {
    struct Copy *next;
    void *target;
    const void *source;
    size_t size;
} Copy;

static Copy *oldest, **queue_end = &oldest;
static size_t n_queued, n_copied;

static void enqueue(void *target, const void *source, size_t size) {
    Copy *copy = malloc(sizeof *copy);
    *copy = (Copy){NULL, target, source, size};
    pthread_mutex_lock(&lock);
    *queue_end = copy;
    queue_end = &copy->next;
    n_queued++;
    pthread_mutex_unlock(&lock);
}

static cudaError_t finish(size_t n_copies) {
    pthread_mutex_lock(&lock);
    for (; n_copied < n_copies; n_copied++) {
        Copy *copy = oldest;
        memmove(copy->target, copy->source, copy->size);
        if (!(oldest = copy->next)) queue_end = &oldest;
        free(copy);
    }
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void) { return finish(n_queued); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return finish(n_queued); }

struct CUevent_st {
    size_t n_copies;
};

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    *event = calloc(1, sizeof **event);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->n_copies = n_queued;
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return n_copied < event->n_copies ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return finish(event->n_copies); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return cudaSuccess;
}

/* Allocations */

typedef struct Block {
    struct Block *next;
    char *start;
    size_t size;
    Card *card; /* NULL for pinned memory */
} Block;

static Block *blocks;

static cudaError_t allocate(void **start, size_t size, Card *card) {
    pthread_mutex_lock(&lock);
    int fits = !card || card->used_bytes + size <= card->total_bytes;
    if ((fits = fits && !posix_memalign(start, 512, size))) {
        Block *block = malloc(sizeof *block);
        *block = (Block){blocks, *start, size, card};
        blocks = block;
        if (card) card->used_bytes += size;
    }
    pthread_mutex_unlock(&lock);
    return fits ? cudaSuccess : cudaErrorMemoryAllocation;
}

/* The link to the block that holds an address, or the last link. The caller has the lock. */
static Block **link_to(const char *address) {
    Block **link = &blocks;
    while (*link && (size_t)(address - (*link)->start) >= (*link)->size) link = &(*link)->next;
    return link;
}

/* A copy of the block that holds an address. Its size is 0 for the host's pageable memory. */
static Block block_at(const void *address) {
    pthread_mutex_lock(&lock);
    Block *found = *link_to(address), block = found ? *found : (Block){0};
    pthread_mutex_unlock(&lock);
    return block;
}

cudaError_t cudaMalloc(void **start, size_t size) { return allocate(start, size, started_card()); }

cudaError_t cudaHostAlloc(void **start, size_t size, unsigned flags) {
    return allocate(start, size, NULL);
}

cudaError_t cudaFree(void *start) {
    started_card();
    cudaDeviceSynchronize();
    pthread_mutex_lock(&lock);
    Block **link = link_to(start), *block = *link;
    if (block) {
        *link = block->next;
        if (block->card) block->card->used_bytes -= block->size;
        free(block->start);
        free(block);
    }
    pthread_mutex_unlock(&lock);
    return block || !start ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaFreeHost(void *start) { return cudaFree(start); }

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    Card *card = started_card();
    *free_bytes = (*total_bytes = card->total_bytes) - card->used_bytes;
    return cudaSuccess;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    if (!current_card()) return CUDA_ERROR_INVALID_CONTEXT;
    return (CUresult)cudaMemGetInfo(free_bytes, total_bytes);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *found, const void *address) {
    Block block = block_at(address);
    *found = (struct cudaPointerAttributes){
        .type = block.card ? cudaMemoryTypeDevice
                : block.size ? cudaMemoryTypeHost : cudaMemoryTypeUnregistered,
        .device = (block.card ? block.card : started_card()) - cards,
        .devicePointer = block.size ? (void *)address : NULL,
        .hostPointer = block.card ? NULL : (void *)address,
    };
    return cudaSuccess;
}

/* Copies */

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t size,
                            enum cudaMemcpyKind kind, cudaStream_t stream) {
    started_card();
    if (is_dry) {
        if (kind == cudaMemcpyDeviceToHost) memset(target, 0, size);
        return cudaSuccess;
    }
    enqueue(target, source, size);
    int is_pageable = !block_at(target).size || !block_at(source).size;
    return is_pageable ? cudaDeviceSynchronize() : cudaSuccess;
}

cudaError_t cudaMemcpy(void *target, const void *source, size_t size, enum cudaMemcpyKind kind) {
    cudaMemcpyAsync(target, source, size, kind, NULL);
    return cudaDeviceSynchronize();
}

cudaError_t cudaMemcpyPeerAsync(void *target, int to, const void *source, int from, size_t size,
                                cudaStream_t stream) {
    return cudaMemcpyAsync(target, source, size, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void *target, int to, const void *source, int from, size_t size) {
    return cudaMemcpy(target, source, size, cudaMemcpyDeviceToDevice);
}

cudaError_t cudaMemset(void *target, int byte, size_t size) {
    cudaDeviceSynchronize();
    if (!is_dry) memset(target, byte, size);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *target, int byte, size_t size, cudaStream_t stream) {
    return cudaMemset(target, byte, size);
}

/* What the parts of the emulator's runtime share. Kernels call the functions named emu_*. */
#include <stdint.h>

enum { WARP = 32 };

typedef enum { COMPLETED, DEADLOCK, OUT_OF_BOUNDS, MISALIGNED } Outcome;

typedef enum {
    RUNNABLE, FINISHED, AT_BARRIER,
    /* Waiting for other lanes of the warp: */
    AT_SYNCWARP, AT_SHUFFLE, AT_VOTE, AT_MMA_F16, AT_MMA_TF32,
} State;

typedef struct {
    int rank; /* within the block */
    State state;
    uint32_t mask, operands[6], result;
    float accumulator[4];
} Thread;

typedef struct {
    uintptr_t start, end;
} Region;

/* Mirrored by _Launch in emulator.py. */
typedef struct {
    void (*kernel)(const void *arguments);
    const void *arguments;
    Region *regions; /* the memory that the kernel may touch, shared arrays first */
    int32_t n_regions, n_shared, grid[3], block[3], reverse;
    /* Where a launch failed: */
    int32_t thread;
    int64_t block_rank;
    uintptr_t address;
} Launch;

#pragma GCC visibility push(hidden)
extern Thread *current;

/* Suspend the current thread until the operation that `state` names is complete. */
void wait_for(State state, uint32_t mask);

/* Carry out an operation whose lanes have all arrived. False if there is none. */
int complete_collective(Thread *warp);

void multiply_fragments(Thread *warp, State shape);
#pragma GCC visibility pop

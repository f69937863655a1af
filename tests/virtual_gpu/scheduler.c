/* Runs a grid, block by block, with a coroutine for each thread.
 *
 * A thread keeps the processor until it has to wait for others, and a warp keeps it until all its
 * lanes are at a barrier or finished. This is the least fair schedule that CUDA allows, so code
 * that lacks a barrier goes wrong on every run, in one direction of travel or the other.
 */
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "runtime.h"

/* The odd size keeps the tops of the stacks in different cache sets. */
enum { MAX_THREADS = 1024, STACK_BYTES = (128 << 10) + 320, N_HINTS = 4096 };

typedef struct {
    jmp_buf start, resume;
    jmp_buf *next;
} Coroutine;

Thread *current;
static Thread threads[MAX_THREADS];
static Coroutine coroutines[MAX_THREADS];
static _Alignas(64) char stacks[MAX_THREADS][STACK_BYTES];
static jmp_buf scheduler, abandon;
static Launch *launch;

/* Coroutines. Switching with swapcontext costs a system call, so it only gives each its stack. */

static _Noreturn void pass_turn(void);

static void coroutine_main(void) {
    if (!_setjmp(coroutines[current->rank].start)) _longjmp(scheduler, 1);
    launch->kernel(launch->arguments);
    current->state = FINISHED;
    pass_turn();
}

static void create_coroutine(int rank) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[rank];
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, coroutine_main, 0);
    current = &threads[rank];
    current->rank = rank;
    if (!_setjmp(scheduler)) setcontext(&context);
}

/* Switch to the warp's next runnable lane or, after the last, to the scheduler. */
static _Noreturn void pass_turn(void) {
    int last = launch->reverse ? 0 : WARP - 1, step = launch->reverse ? -1 : 1;
    for (; current->state != RUNNABLE; current += step)
        if (current->rank % WARP == last) _longjmp(scheduler, 1);
    _longjmp(*coroutines[current->rank].next, 1);
}

void wait_for(State state, uint32_t mask) {
    Coroutine *self = &coroutines[current->rank];
    current->state = state;
    current->mask = mask;
    self->next = &self->resume;
    if (!_setjmp(self->resume)) pass_turn();
}

static _Noreturn void fail(Outcome outcome) {
    launch->thread = current->rank;
    _longjmp(abandon, outcome);
}

/* Scheduling */

static void run_lanes(Thread *warp) {
    current = launch->reverse ? warp + WARP - 1 : warp;
    if (!_setjmp(scheduler)) pass_turn();
}

static void run_warp(Thread *warp) {
    do run_lanes(warp);
    while (complete_collective(warp));
    for (current = warp; current < warp + WARP; current++)
        if (current->state != FINISHED && current->state != AT_BARRIER) fail(DEADLOCK);
}

/* Let the threads at a barrier go on, telling each how the block voted. False if all are done. */
static int release_barrier(int n_threads) {
    uint32_t waiting = 0, ayes = 0;
    for (Thread *t = threads; t < threads + n_threads; t++)
        if (t->state == AT_BARRIER) waiting++, ayes += t->operands[0];
    for (Thread *t = threads; t < threads + n_threads; t++)
        if (t->state == AT_BARRIER) t->state = RUNNABLE, t->result = ayes;
    return waiting;
}

static void run_block(int n_threads) {
    int n_warps = (n_threads + WARP - 1) / WARP;
    for (Region *r = launch->regions; r < launch->regions + launch->n_shared; r++)
        memset((void *)r->start, 0xFF, r->end - r->start);
    for (int rank = 0; rank < n_warps * WARP; rank++) {
        threads[rank].state = rank < n_threads ? RUNNABLE : FINISHED;
        coroutines[rank].next = &coroutines[rank].start;
    }
    do
        for (int w = 0; w < n_warps; w++)
            run_warp(threads + WARP * (launch->reverse ? n_warps - 1 - w : w));
    while (release_barrier(n_threads));
}

static void run_grid(void) {
    static int n_created;
    int n_threads = launch->block[0] * launch->block[1] * launch->block[2];
    int64_t n_blocks = (int64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    while (n_created < n_threads || n_created % WARP) create_coroutine(n_created++);
    for (int64_t b = 0; b < n_blocks; b++) {
        launch->block_rank = launch->reverse ? n_blocks - 1 - b : b;
        run_block(n_threads);
    }
}

Outcome run(Launch *request) {
    launch = request;
    switch (_setjmp(abandon)) {
    case 0: run_grid(); return COMPLETED;
    case DEADLOCK: return DEADLOCK;
    case MISALIGNED: return MISALIGNED;
    default: return OUT_OF_BOUNDS;
    }
}

/* Special registers */

static int coordinate(int64_t rank, const int32_t *shape, int axis) {
    for (int a = 0; a < axis; a++) rank /= shape[a];
    return rank < shape[axis] ? rank : rank % shape[axis];
}

#define AXIS(x, a)                                                                               \
    int emu_read_ptx_sreg_tid_##x(void) { return coordinate(current->rank, launch->block, a); }  \
    int emu_read_ptx_sreg_ctaid_##x(void) {                                                      \
        return coordinate(launch->block_rank, launch->grid, a);                                  \
    }                                                                                            \
    int emu_read_ptx_sreg_ntid_##x(void) { return launch->block[a]; }                            \
    int emu_read_ptx_sreg_nctaid_##x(void) { return launch->grid[a]; }
AXIS(x, 0)
AXIS(y, 1)
AXIS(z, 2)
int emu_read_ptx_sreg_laneid(void) { return current->rank % WARP; }
int emu_read_ptx_sreg_warpsize(void) { return WARP; }

/* Memory checks */

static int holds(Region region, uintptr_t address, uint64_t size) {
    return region.start <= address && address <= region.end && size <= region.end - address;
}

/* Called before each load and store. An instruction, or `site`, tends to stay in one region. */
void emu_check(uintptr_t address, uint64_t size, uint64_t alignment, uint32_t site) {
    static int hints[N_HINTS];
    int *hint = &hints[site % N_HINTS];
    launch->address = address;
    if (address & (alignment - 1)) fail(MISALIGNED);
    if (*hint < launch->n_regions && holds(launch->regions[*hint], address, size)) return;
    uintptr_t stack = (uintptr_t)stacks[current->rank];
    if (holds((Region){stack, stack + STACK_BYTES}, address, size)) return;
    for (*hint = 0; *hint < launch->n_regions; ++*hint)
        if (holds(launch->regions[*hint], address, size)) return;
    fail(OUT_OF_BOUNDS);
}

/* The optimiser turns some loops into these two. */
void emu_memset(void *target, char byte, uint64_t size) {
    if (size) emu_check((uintptr_t)target, size, 1, 0);
    memset(target, byte, size);
}

void emu_memmove(void *target, const void *source, uint64_t size) {
    if (size) emu_check((uintptr_t)target, size, 1, 0), emu_check((uintptr_t)source, size, 1, 1);
    memmove(target, source, size);
}

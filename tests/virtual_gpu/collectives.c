/* Operations that several threads take part in: barriers, shuffles and votes. */
#include "runtime.h"

#define FOR_LANES(lane, set) \
    for (uint32_t left = (set), lane; left && (lane = __builtin_ctz(left), 1); left &= left - 1)

int emu_barrier0_popc(int vote) {
    current->operands[0] = vote != 0;
    wait_for(AT_BARRIER, 0);
    return current->result;
}
int emu_barrier0_or(int vote) { return emu_barrier0_popc(vote) > 0; }
int emu_barrier0_and(int vote) { return !emu_barrier0_or(!vote); }
void emu_barrier0(void) { emu_barrier0_popc(0); }
void emu_bar_warp_sync(uint32_t mask) { wait_for(AT_SYNCWARP, mask); }

/* A block runs alone, and its threads take turns, so fences have nothing to order. */
void emu_membar_cta(void) {}
void emu_membar_gl(void) {}
void emu_membar_sys(void) {}

uint32_t emu_shuffle(uint32_t mask, int mode, uint32_t value, uint32_t operand) {
    uint32_t lane = current->rank % WARP, n = operand % WARP;
    uint32_t source = (uint32_t[]){n, lane - n, lane + n, lane ^ n}[mode]; /* idx, up, down, xor */
    current->operands[0] = value;
    current->operands[1] = source < WARP ? source : lane;
    wait_for(AT_SHUFFLE, mask);
    return current->result;
}

uint32_t emu_ballot(uint32_t mask, uint32_t vote) {
    current->operands[0] = vote;
    wait_for(AT_VOTE, mask);
    return current->result;
}

/* The answer of the ballot that this thread has just taken part in. */
int emu_verdict(int mode) {
    int all = current->result == current->mask, any = current->result != 0;
    return (int[]){all, any, all || !any, 0}[mode]; /* all, any, eq, ballot */
}

static void shuffle(Thread *warp, uint32_t group) {
    FOR_LANES(lane, group) {
        uint32_t source = warp[lane].operands[1];
        /* Reading from an absent lane is undefined: give NaN, or -1. */
        warp[lane].result = group >> source & 1 ? warp[source].operands[0] : UINT32_MAX;
    }
}

static void count_votes(Thread *warp, uint32_t group) {
    uint32_t ballot = 0;
    FOR_LANES(lane, group) ballot |= warp[lane].operands[0] << lane;
    FOR_LANES(lane, group) warp[lane].result = ballot, warp[lane].mask = group;
}

/* The lanes that wait with `leader`, or none if some are yet to come. */
static uint32_t assembled(const Thread *warp, uint32_t leader) {
    State state = warp[leader].state;
    uint32_t mask = warp[leader].mask, group = 0;
    FOR_LANES(lane, mask) {
        if (warp[lane].state == state && warp[lane].mask == mask) group |= 1u << lane;
        else if (warp[lane].state != FINISHED || state >= AT_MMA_F16) return 0;
    }
    return group >> leader & 1 ? group : 0;
}

int complete_collective(Thread *warp) {
    for (uint32_t leader = 0; leader < WARP; leader++) {
        State state = warp[leader].state;
        uint32_t group = state >= AT_SYNCWARP ? assembled(warp, leader) : 0;
        if (!group) continue;
        if (state == AT_SHUFFLE) shuffle(warp, group);
        if (state == AT_VOTE) count_votes(warp, group);
        if (state >= AT_MMA_F16) multiply_fragments(warp, state);
        FOR_LANES(lane, group) warp[lane].state = RUNNABLE;
        return 1;
    }
    return 0;
}

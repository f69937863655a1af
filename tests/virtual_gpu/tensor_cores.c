/* The two shapes of mma.sync, and the conversions that prepare their operands. */
#include <math.h>
#include <string.h>

#include "runtime.h"

typedef union {
    uint32_t bits;
    float value;
} Word;

enum { TF32_UNUSED = 0x1FFF, HALF_INFINITY = 0x7C00, HALF_SIGN = 0x8000 };

static float from_half(uint16_t half) {
    uint32_t magnitude = half & ~HALF_SIGN;
    Word word = {magnitude << 13};
    if (magnitude >= HALF_INFINITY) word.bits |= 0x7F800000;
    else word.value *= 0x1p112f;
    return half & HALF_SIGN ? -word.value : word.value;
}

static uint32_t to_half(float x) {
    if (isnan(x)) return 0x7FFF;
    uint32_t sign = signbit(x) ? HALF_SIGN : 0;
    if (fabsf(x) >= 65520) return sign | HALF_INFINITY;
    int exponent = fabsf(x) < 0x1p-14f ? -14 : ilogbf(x);
    return sign | (((exponent + 14) << 10) + (uint32_t)rintf(ldexpf(fabsf(x), 10 - exponent)));
}

uint32_t emu_cvt_f16x2(float upper, float lower) { return to_half(upper) << 16 | to_half(lower); }

uint32_t emu_cvt_tf32(float x) {
    if (isnan(x)) return 0x7FFFE000;
    return ((Word){.value = x}.bits + (TF32_UNUSED + 1) / 2) & ~TF32_UNUSED;
}

/* A register holds two neighbours along k in float16, or one value in tf32. */
static void unpack(uint32_t bits, State shape, double *pair) {
    pair[0] = shape == AT_MMA_F16 ? from_half(bits) : (Word){bits & ~TF32_UNUSED}.value;
    pair[1] = shape == AT_MMA_F16 ? from_half(bits >> 16) : 0;
}

/* PTX leaves the rounding of the sum open. Truncating is the less forgiving choice. */
static float truncated(double sum) {
    Word word = {.value = sum};
    word.bits -= isfinite(word.value) && fabs(word.value) > fabs(sum);
    return word.value;
}

/* Counted in registers, both shapes have one layout: A is 16 x 8, and B, transposed, 8 x 8. */
void multiply_fragments(Thread *warp, State shape) {
    double a[16][16], b[8][16];
    for (int lane = 0; lane < WARP; lane++) {
        const uint32_t *registers = warp[lane].operands;
        int group = lane / 4, k = lane % 4 * 2;
        for (int r = 0; r < 4; r++)
            unpack(registers[r], shape, &a[group + r % 2 * 8][k + r / 2 * 8]);
        for (int r = 0; r < 2; r++) unpack(registers[4 + r], shape, &b[group][k + r * 8]);
    }
    for (int lane = 0; lane < WARP; lane++)
        for (int r = 0; r < 4; r++) {
            const double *row = a[lane / 4 + r / 2 * 8], *column = b[lane % 4 * 2 + r % 2];
            double sum = warp[lane].accumulator[r];
            for (int k = 0; k < 16; k++) sum += row[k] * column[k];
            warp[lane].accumulator[r] = truncated(sum);
        }
}

void emu_mma(int is_tf32, const uint32_t *operands, float *accumulator) {
    memcpy(current->operands, operands, sizeof current->operands);
    memcpy(current->accumulator, accumulator, sizeof current->accumulator);
    wait_for(is_tf32 ? AT_MMA_TF32 : AT_MMA_F16, UINT32_MAX);
    memcpy(accumulator, current->accumulator, sizeof current->accumulator);
}

/* The functions of NVIDIA's libdevice that the C library has under no such name. */
#include <math.h>
#include <stdint.h>

int emu_isnanf(float x) { return isnan(x) != 0; }
int emu_isnand(double x) { return isnan(x) != 0; }
int emu_isinff(float x) { return isinf(x) != 0; }
int emu_isinfd(double x) { return isinf(x) != 0; }
int emu_finitef(float x) { return isfinite(x) != 0; }
int emu_isfinited(double x) { return isfinite(x) != 0; }
int emu_signbitf(float x) { return signbit(x) != 0; }
int emu_signbitd(double x) { return signbit(x) != 0; }
float emu_rsqrtf(float x) { return 1 / sqrtf(x); }
double emu_rsqrt(double x) { return 1 / sqrt(x); }
float emu_powif(float x, int n) { return powf(x, n); }
double emu_powi(double x, int n) { return pow(x, n); }
uint32_t emu_umulhi(uint32_t a, uint32_t b) { return (uint64_t)a * b >> 32; }
uint64_t emu_umul64hi(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }

; Intrinsics that C cannot provide: they return several values, or their memory access is checked.

declare i32 @emu_shuffle(i32, i32, i32, i32)
declare i32 @emu_ballot(i32, i32)
declare i32 @emu_verdict(i32)
declare void @emu_mma(i32, ptr, ptr)

define {i32, i1} @emu_shfl_sync_i32(i32 %mask, i32 %mode, i32 %value, i32 %operand, i32 %clamp) {
  %received = call i32 @emu_shuffle(i32 %mask, i32 %mode, i32 %value, i32 %operand)
  %result = insertvalue {i32, i1} {i32 0, i1 true}, i32 %received, 0
  ret {i32, i1} %result
}

define {i32, i1} @emu_vote_sync(i32 %mask, i32 %mode, i1 %vote) {
  %wide = zext i1 %vote to i32
  %ballot = call i32 @emu_ballot(i32 %mask, i32 %wide)
  %verdict = call i32 @emu_verdict(i32 %mode)
  %carried = trunc i32 %verdict to i1
  %half = insertvalue {i32, i1} poison, i32 %ballot, 0
  %result = insertvalue {i32, i1} %half, i1 %carried, 1
  ret {i32, i1} %result
}

define {float, float, float, float} @emu_mma_sync(
    i32 %is_tf32, i32 %a0, i32 %a1, i32 %a2, i32 %a3, i32 %b0, i32 %b1,
    float %c0, float %c1, float %c2, float %c3) {
  %operands = alloca [6 x i32]
  %o0 = insertvalue [6 x i32] poison, i32 %a0, 0
  %o1 = insertvalue [6 x i32] %o0, i32 %a1, 1
  %o2 = insertvalue [6 x i32] %o1, i32 %a2, 2
  %o3 = insertvalue [6 x i32] %o2, i32 %a3, 3
  %o4 = insertvalue [6 x i32] %o3, i32 %b0, 4
  %o5 = insertvalue [6 x i32] %o4, i32 %b1, 5
  store [6 x i32] %o5, ptr %operands
  %accumulator = alloca [4 x float]
  %s0 = insertvalue [4 x float] poison, float %c0, 0
  %s1 = insertvalue [4 x float] %s0, float %c1, 1
  %s2 = insertvalue [4 x float] %s1, float %c2, 2
  %s3 = insertvalue [4 x float] %s2, float %c3, 3
  store [4 x float] %s3, ptr %accumulator
  call void @emu_mma(i32 %is_tf32, ptr %operands, ptr %accumulator)
  %result = load {float, float, float, float}, ptr %accumulator
  ret {float, float, float, float} %result
}

define float @emu_atomic_load_add_f32_p0f32(ptr %cell, float %value) {
  %old = atomicrmw fadd ptr %cell, float %value monotonic
  ret float %old
}

define double @emu_atomic_load_add_f64_p0f64(ptr %cell, double %value) {
  %old = atomicrmw fadd ptr %cell, double %value monotonic
  ret double %old
}

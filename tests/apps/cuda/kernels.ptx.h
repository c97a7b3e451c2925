/* The kernels of programs.c and tensors.c. Each runs for the threads below its last argument. */
#pragma once

#define BEGIN                                                                              \
  "{ .reg .pred p; .reg .u32 i, a, b; .reg .u64 at, x, y, z;\n"                            \
  "  mov.u32 a, %ctaid.x; mov.u32 b, %ntid.x; mov.u32 i, %tid.x; mad.lo.u32 i, a, b, i;\n" \
  "  ld.param.u32 a, [count]; setp.ge.u32 p, i, a; @p ret; mul.wide.u32 at, i, 4;\n"

#define FAIL                                                                                  \
  "  cvta.global.u64 x, condition; cvta.global.u64 y, file; cvta.global.u64 z, function;\n"   \
  "  { .param .b64 c; .param .b64 f; .param .b32 l; .param .b64 n; .param .b64 s;\n"          \
  "    st.param.b64 [c], x; st.param.b64 [f], y; st.param.b32 [l], 7; st.param.b64 [n], z;\n" \
  "    st.param.b64 [s], 1; call __assertfail, (c, f, l, n, s); } }\n"

static const char kernels_ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .global .align 4 .u32 counters[64];\n"
    /* "slot < 4096", "kernels.cu" and "checked" */
    ".global .b8 condition[12] = {115, 108, 111, 116, 32, 60, 32, 52, 48, 57, 54, 0};\n"
    ".global .b8 file[11] = {107, 101, 114, 110, 101, 108, 115, 46, 99, 117, 0};\n"
    ".global .b8 function[8] = {99, 104, 101, 99, 107, 101, 100, 0};\n"
    ".extern .func __assertfail(.param .b64 c, .param .b64 f, .param .b32 l, .param .b64 n, .param .b64 s);\n"

    ".visible .entry add(.param .u64 cells, .param .u32 amount, .param .u32 count)\n" BEGIN
    "  ld.param.u64 x, [cells]; add.u64 x, x, at; ld.param.u32 b, [amount];\n"
    "  ld.u32 a, [x]; add.u32 a, a, b; st.u32 [x], a; }\n"

    ".visible .entry gather(.param .u64 out, .param .u64 table, .param .u64 slots, .param .u32 count)\n" BEGIN
    "  ld.param.u64 x, [slots]; add.u64 x, x, at; ld.u32 a, [x]; ld.param.u64 y, [table]; mad.wide.u32 y, a, "
    "4, y;\n"
    "  ld.u32 a, [y]; ld.param.u64 x, [out]; add.u64 x, x, at; st.u32 [x], a; }\n"

    ".visible .entry tick(.param .u64 out, .param .u32 count)\n" BEGIN
    "  cvta.global.u64 x, counters; add.u64 x, x, at; ld.u32 a, [x]; add.u32 a, a, 1; st.u32 [x], a;\n"
    "  ld.param.u64 y, [out]; add.u64 y, y, at; st.u32 [y], a; }\n"

    ".visible .entry follow(.param .u64 pair, .param .u32 count)\n" BEGIN
    "  ld.param.u64 z, [pair]; ld.u64 x, [z]; ld.u64 y, [z + 8]; add.u64 x, x, at; add.u64 y, y, at;\n"
    "  ld.u32 a, [x]; ld.u32 b, [y]; add.u32 a, a, b; st.u32 [x], a; }\n"

    ".visible .entry multiply(.param .u64 out, .param .u64 u, .param .u64 v, .param .f32 k, .param .u32 "
    "count)\n" BEGIN
    "  .reg .f32 f, g; ld.param.u64 x, [u]; add.u64 x, x, at; ld.f32 f, [x];\n"
    "  ld.param.u64 x, [v]; add.u64 x, x, at; ld.f32 g, [x]; mul.f32 f, f, g; ld.param.f32 g, [k];\n"
    "  add.f32 f, f, g; ld.param.u64 x, [out]; add.u64 x, x, at; st.f32 [x], f; }\n"

    ".visible .entry ncclDevKernel_AllReduce(.param .u32 count)\n" BEGIN
    "}\n"

    ".visible .entry no_nans(.param .u64 values, .param .u32 count)\n" BEGIN
    "  ld.param.u64 x, [values]; add.u64 x, x, at; ld.u32 a, [x]; and.b32 a, a, 0x7fffffff;\n"
    "  setp.le.u32 p, a, 0x7f800000; @p ret;\n" FAIL

    ".visible .entry flag_nans(.param .u64 flags, .param .u64 values, .param .u32 count)\n" BEGIN
    "  ld.param.u64 x, [values]; add.u64 x, x, at; ld.u32 a, [x]; and.b32 a, a, 0x7fffffff;\n"
    "  setp.le.u32 p, a, 0x7f800000; selp.u32 a, 1, 0, p;\n"
    "  ld.param.u64 x, [flags]; add.u64 x, x, at; st.u32 [x], a; }\n"

    ".visible .entry all_true(.param .u64 flags, .param .u32 count)\n" BEGIN
    "  ld.param.u64 x, [flags]; add.u64 x, x, at; ld.u32 a, [x]; setp.ne.u32 p, a, 0; @p ret;\n" FAIL

    ".visible .entry checked_sum(.param .u64 slots, .param .u64 shifts, .param .u32 count)\n" BEGIN
    "  ld.param.u64 x, [slots]; add.u64 x, x, at; ld.u32 a, [x];\n"
    "  ld.param.u64 x, [shifts]; add.u64 x, x, at; ld.u32 b, [x];\n"
    "  add.u32 a, a, b; setp.lt.u32 p, a, 4096; @p ret;\n" FAIL
    ".visible .entry _Z7checkedPKjj(.param .u64 slots, .param .u32 count)\n" BEGIN
    "  ld.param.u64 x, [slots]; add.u64 x, x, at; ld.u32 a, [x]; setp.lt.u32 p, a, 4096; @p ret;\n" FAIL;

// What Oclgrind reports of right kernels, and misses in wrong ones, decides no verdict.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

class SimulatorLimits : public Session {
 protected:
  /// `a` and `b` are one buffer.
  void record_kernel(const std::string& statements,
                     const std::string& pointers = "global int* a, global int* b") {
    environment["KERNEL"] = "kernel void work(" + pointers +
                            ", read_only image2d_t image) {\n  int i = get_global_id(0);\n  " + statements +
                            "\n}";
    ASSERT_EQ(record({app("misuses"), "given_kernel"}).code, 0) << statements;
  }

  Result explain_wrong_result() const {
    Result result = clrepro({"explain", "app.cltrace", "--json", "--reference", "oclgrind"});
    EXPECT_EQ(result.field("/outcome/kind"), "wrong-result") << result;
    return result;
  }

  /// Valid, and PoCL 3.1 gets it wrong.
  const std::string miscompiled = "a[i] = abs_diff(i, INT_MIN);";
};

TEST_F(SimulatorLimits, RightKernelsPassTheChecks) {
  for (const char* statements :
       {"local int t[8]; t[i % 8] = i; barrier(CLK_LOCAL_MEM_FENCE); a[i] = t[read_imagei(image, (int2)(i % "
        "8, 2)).x & 7];",
        "a[i] = as_int((short2)(a[i], 1));",
        "volatile global int* p = a; int old; do old = *p; while (atomic_cmpxchg(p, old, old + 2) != old);",
        "float4 color; color.x = i; color.y = 1; color.z = 2; a[i] = clamp(color, 0.0f, 9.0f).x;"}) {
    record_kernel(statements);
    const Result result = replay({"--check"});
    EXPECT_EQ(result.field("/outcome/kind"), "ok") << statements << result;
  }
}

TEST_F(SimulatorLimits, TheirWrongTwinsDoNot) {
  for (const char* statements :
       {"a[0] = a[0] + 2;", "struct { int n[2]; } s; s.n[a[i] & 1] = 0; if (s.n[1] > 3) a[i] = 1;"}) {
    record_kernel(statements);
    const Result result = replay({"--check"});
    EXPECT_EQ(result.field("/outcome/kind"), "invalid") << statements << result;
  }
}

TEST_F(SimulatorLimits, AFalseReportDoesNotTurnADriversBugIntoTheApplications) {
  record_kernel(miscompiled);
  EXPECT_EQ(explain_wrong_result().field("/verdict"), "driver");
  for (const char* more : {"a[i] += read_imagei(image, (int2)(i % 8, 2)).x;",
                           "local int n[8]; atomic_xchg(&n[i % 8], 0); a[i] += n[i % 8];"}) {
    record_kernel(miscompiled + more);
    EXPECT_NE(explain_wrong_result().field("/verdict"), "application") << more;
  }
}

TEST_F(SimulatorLimits, ThePaddingOfAVectorOfThreeIsNoResult) {
  record_kernel("if (i < 8) a[i] = b[i + 8] + 1;", "global int3* a, global int3* b");
  const Result result = replay({"--reference", "oclgrind"});
  EXPECT_EQ(result.field("/outcome/kind"), "ok") << result;
  EXPECT_EQ(result.field("/reads/never_written"), "1");
  record_kernel("if (i < 8) a[i].z = abs_diff(i, INT_MIN);", "global int3* a, global int3* b");
  EXPECT_EQ(explain_wrong_result().field("/verdict"), "driver");
}

TEST_F(SimulatorLimits, AResultThatOnlyItsOptimizerGetsConfirmsNothing) {
  record_kernel(
      "const int* w; if (a[i] > 50) { int high[3] = {i, 2, a[i]}; w = high; } else { int low[3] = {4, i, 6}; "
      "w = low; } a[i] = w[0] + w[1] + w[2];");
  EXPECT_EQ(explain_wrong_result().field("/verdict"), "unknown");
}

TEST_F(SimulatorLimits, ArgumentsThatMustNotShareMemoryKeepTheBlameFromTheDriver) {
  for (const char* pointers : {"global int* restrict a, global const int* b",
                               "global int* a, constant int* b", "global int* a, global float* b"}) {
    record_kernel(miscompiled, pointers);
    const Result result = explain_wrong_result();
    EXPECT_EQ(result.field("/verdict"), "unknown") << pointers;
    EXPECT_THAT(result.field("/reason"), HasSubstr("the same memory as arguments 0 and 1"));
  }
}

}  // namespace
}  // namespace clrepro::test

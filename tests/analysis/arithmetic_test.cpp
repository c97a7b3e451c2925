// Arithmetic whose result the specification leaves open: it is found, and keeps the blame from the driver.
#include "replay/opencl/arithmetic.h"

#include "replay/runner.h"
#include "tests/support/session.h"
#include "tools/clang.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

class Arithmetic : public Session {
 protected:
  /// The statements stand on line 3, and `x` goes from 0 to 63.
  void record_kernel(const std::string& statements, const std::string& options = "") const {
    write_file(
        path("kernel.cl"),
        "kernel void run(global int* v) {\n  int i = get_global_id(0), x = v[i];\n  " + statements + "\n}\n");
    record({app("run_source"), "kernel.cl", options});
  }

  /// What the tests find, a line each.
  std::string findings(const std::string& statements, OutcomeKind failure = OutcomeKind::wrong_result) {
    use(Driver::oclgrind);
    environment["OCLGRIND_BUILD_OPTIONS"] = "-cl-opt-disable";
    record_kernel(statements);
    save_trace(with_arithmetic_tests(*find_clang(), recorded(), failure), path("tested.cltrace"));
    const Simulation simulation =
        simulate(*find_oclgrind(), arithmetic_simulation(Seconds(60)),
                 [&](const RunOptions& how) { return Runner().run({.trace = path("tested.cltrace")}, how); });
    EXPECT_EQ(simulation.reason, "") << statements;
    std::string text;
    for (const Finding& finding : arithmetic_findings(simulation.faults, recorded()))
      text += finding.text + '\n';
    return text;
  }

  Result explain(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"explain", "app.cltrace", "--json"});
    return clrepro(flags);
  }
};

TEST_F(Arithmetic, EachOpenResultIsFoundOnItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"v[i] = INT_MAX - 62 + x;", "overflows"},
      {"v[i] = (LONG_MIN + 62 - x) >> 40;", "overflows"},
      {"v[i] *= 34087043;", "overflows"},
      {"long y = -x; v[i] = y * 146402730743726601 >> 40;", "overflows"},
      {"int y = INT_MAX - 63 + x; y++;", "overflows"},
      {"int y = INT_MIN + x; --y;", "overflows"},
      {"v[i] = -(INT_MIN + x);", "overflows"},
      {"v[i] = (INT_MIN + x) / -1;", "overflows"},
      {"int4 w = INT_MAX - 62; w.z += x;", "overflows"},
      {"int4 w[2] = {0, (int4)(0, 0, 0, INT_MIN + 62)}; int k = 1; (w[k++].hi).y -= x;", "overflows"},
      {"int2 w = (int2)(0, 34087043), *p = &w; p->y *= x;", "overflows"},
      {"int2 w = (int2)(0, 34087043); w[1] *= x;", "overflows"},
      {"v[i] = 1000 / x;", "divided by zero"},
      {"uint4 u = 7; u.y %= x;", "divided by zero"},
      {"int a[8] = {1, ((int2)(9) / (int2)(1, x)).y};", "divided by zero"},
      {"v[i] = x * 4e7f;", "cannot hold"},
      {"v[i] = (uint)(61.5f - x);", "cannot hold"},
      {"uchar c = x; c *= 4.1f;", "cannot hold"},
      {"v[i] = convert_char2_rtp((float2)(x + 64.5f)).x;", "cannot hold"},
      {"v[i] = convert_int_sat(NAN * x);", "`_sat`"},
      {"v[i] = mad24(3, x << 18, 1);", "24 bits"},
      {"v[i] = max((float4)(1.0f), x ? 0.0f : NAN).x;", "NaN or an infinity"},
      {"v[i] = clamp(5, x, 62);", "lower bound"},
      {"int4 t = 1; v[i] = t[x / 15];", "outside its vector"},
      {"v[i] = (size_t)v & 255;", "pointer"},
      {"int a[2], b[2]; v[i] = a + 1 < b;", "two objects"},
      {"v[i] = signbit(fmax((float2)(-0.0f), x - 63.0f)).x;", "-0 and +0"},
      {"v[i] = as_int(NAN * x);", "bits of a NaN"},
      {"struct pair { char c; int n; } p = {1, x}; ((global struct pair*)v)[i / 2] = p;", "padding"},
      {"typedef int3 point; ((global point*)v)[i / 4] = x;", "padding"},
      {"int* p; { int t[2] = {x, 1}; p = &t[1]; } v[i] = *p;", "ends before"},
      {"((global float*)v)[i] = 1;", "another type"},
      {"v[i] = as_int(x * 1e-20f * 1e-20f);", "subnormal"}};
  for (const auto& [statements, words] : cases)
    EXPECT_THAT(findings(statements), testing::AllOf(HasSubstr(words), HasSubstr("(line 3)"))) << statements;
}

TEST_F(Arithmetic, TheLastValuesThatAreDefinedPass) {
  EXPECT_EQ(findings(R"(
    v[i] = INT_MAX - 63 + x; v[i] = (LONG_MIN + 63 - x) >> 40; v[i] = x; v[i] *= 34087042;
    long y = -x; v[i] = y * 146402730743726600 >> 40; v[i] = -(INT_MIN + 1 + x);
    int z = INT_MAX - 64 + x; z++; --z; ++z; uint u = UINT_MAX; u += x; u *= u;
    char c = 127; c += x; c++; int4 w = INT_MAX; w += x; w.xy += x;
    w = (int4)(INT_MAX, INT_MAX - 63, 0, 0); w.lo.y += x; w[2] += x; (&w)->w -= x;
    v[i] = x ? 1000 / x : 0; v[i] = x && 1000 % x; v[i] = (uint)(62.5f - x); v[i] = (int)-0x1p31f;
    v[i] = convert_char(x + 64.5f) + convert_uchar_sat(x * 1e9f) + mul24(1, x - 0x800000) + mul24(0xffffffu, 2u);
    ((global uint*)v)[i] = ((global char*)v)[4 * i] + ((global long2*)v)[0].x % 2;
    ((global int3*)v)[0] = x; ((global int4*)v)[0].xyz = 1; v[i] = as_int(fmin(0.0f, x)) > 0 && v + i >= v;
    int t[2] = {0}, *p; { int* q = t; p = q + 1; q = &z; v = v + 0; }
    v[i] = clamp(5, x, 63) + (w[x / 16] & 1) + (&v[i] - v) + (int)fmax(NAN, 1.0f);)"),
            "");
}

TEST_F(Arithmetic, ConstantsStayConstantAndEachOperandIsEvaluatedOnce) {
  EXPECT_EQ(findings(R"(
    enum { rows = 2 * 2 }; const int n = rows + 1, m = n * 2; int a[m - 1]; constant int table[] = {6 / 3, 1 + 1};
    switch (x) { case 1 + 1: a[0] = sizeof(x / 0); }
    int k = 0; a[0] = 1; a[k++] += table[0]; a[0] *= k++ + 1;
    __attribute__((opencl_unroll_hint(1 + 1))) for (int j = 0; j < 2; j++, k--) {}
    float4 f = (float4)(x) * (float4)(2.0f); f /= (float4)(x + 1); f.x += 1;
    float2 g[2] = {0}; g[k++].y += 1; g[--k].yx *= f.zw;
    v[i] = 1 / (k == 0 && (x - 1 ?: 1));)"),
            "");
}

TEST_F(Arithmetic, ASubnormalMattersOnlyToAResult) {
  EXPECT_EQ(findings("v[i] = as_int(x * 1e-20f * 1e-20f);", OutcomeKind::crash), "");
}

TEST_F(Arithmetic, AResultThatDiffersForItBlamesNobody) {
  write_file(path("scale.h"), "\nint y = x * SCALE;\n");
  record_kernel("\n#include \"scale.h\"\nv[i] = y;", "-DSCALE=0x1p32f -I .");
  const Result result = explain({"--reference", "oclgrind"});
  EXPECT_EQ(result.field("/outcome/kind"), "wrong-result") << result;
  EXPECT_EQ(result.field("/verdict"), "unknown");
  EXPECT_EQ(result.field("/findings/0/kind"), "undefined-result");
  EXPECT_EQ(result.field("/findings/0/file"), "scale.h");
  EXPECT_EQ(result.field("/findings/0/text"), "int y = x * SCALE;");
}

TEST_F(Arithmetic, NorDoesACrashThatOclgrindsOwnResultAvoids) {
  for (const Driver driver : {Driver::pocl, Driver::rusticl}) {
    use(driver);
    record_kernel("v[i + (int)(x * 0x1p32f)] = 1;");
    const Result result = explain();
    EXPECT_EQ(result.field("/outcome/kind"), "crash") << result;
    EXPECT_EQ(result.field("/verdict"), "unknown");
    EXPECT_THAT(result.field("/reason"), HasSubstr("cannot hold it, which may give any value (line 3)"));
  }
}

TEST_F(Arithmetic, SourceThatCannotBeTestedBlamesNobody) {
  record_kernel("\n#undef M_PI_F\nint M_PI_F = 0; v[i] = abs_diff(x, INT_MIN);");
  const Result result = explain({"--reference", "oclgrind"});
  EXPECT_EQ(result.field("/outcome/kind"), "wrong-result") << result;
  EXPECT_EQ(result.field("/verdict"), "unknown");
  EXPECT_THAT(result.field("/reason"), HasSubstr("could not be tested"));
}

}  // namespace
}  // namespace clrepro::test

#include <csignal>

#include "tests/support/session.h"

namespace clrepro {
namespace {

using test::Driver;
using testing::HasSubstr;

/// Exports into the session's folder, where the program then runs.
struct Export : test::Session {
  void build(const std::string& trace = "app.cltrace") {
    const test::Result exported = clrepro({"export", trace, "-o", "."});
    ASSERT_EQ(exported.code, 0) << exported;
    compile();
  }
  void compile() {
    const test::Result built =
        run({"cc", "-std=c99", "-Wall", "-Werror", "-DTIMEOUT=3", "repro.c", "-lOpenCL", "-lpthread"});
    ASSERT_EQ(built.code, 0) << built;
  }
  test::Result run_on(Driver driver) {
    use(driver);
    return run({path("a.out")});
  }
  void record_source(const std::string& source, std::vector<std::string> flags = {}) {
    write_file(path("kernel.cl"), source);
    record({test::app("run_source"), "kernel.cl", "-I " + test::source_file("guard").string()},
           std::move(flags));
  }
  /// Edits the exported program.
  void fix_kernel(const std::string& wrong, const std::string& right) {
    std::string program = read_file(path("repro.c"));
    write_file(path("repro.c"), program.replace(program.rfind(wrong), wrong.size(), right));
    compile();
  }
};

TEST_F(Export, ACrashInACallStrikesOnlyOnTheDriverThatHasTheBug) {
  record(haystack("subbuffer_rect.c"));
  build();
  EXPECT_EQ(run_on(Driver::pocl).code, 128 + SIGSEGV);
  EXPECT_EQ(run_on(Driver::rusticl).code, 0);
}

TEST_F(Export, MakesACallbacksCallsInACallback) {
  const int recorded_code = record(haystack("release_in_callback.c")).code;
  build();
  EXPECT_GT(recorded_code, 128);
  EXPECT_EQ(run_on(Driver::pocl).code, recorded_code);
}

TEST_F(Export, AHangEndsInAnAlarm) {
  record(haystack("failed_dependency.c"), {"--timeout", "2"});
  build();
  EXPECT_EQ(run_on(Driver::pocl).code, 128 + SIGALRM);
  EXPECT_EQ(run_on(Driver::rusticl).code, 0);
}

TEST_F(Export, AnApiErrorIsNamedByItsCode) {
  use(Driver::faulty);
  environment["FAULT"] = "printf";
  record_source("kernel void run(global int *a) { if (*a < 0) printf(\"a\"); }");
  build();
  EXPECT_THAT(run_on(Driver::faulty).err, HasSubstr("OpenCL error -45"));
  EXPECT_EQ(run_on(Driver::faulty).code, 1);
  EXPECT_EQ(run_on(Driver::pocl).code, 0);
}

TEST_F(Export, ABuildErrorPrintsTheLog) {
  record_source("kernel void run(global int *a) { *a = 1 + missing; }");
  build();
  const test::Result failed = run_on(Driver::pocl);
  EXPECT_EQ(failed.code, 1);
  EXPECT_THAT(failed.err, HasSubstr("undeclared identifier 'missing'"));
  fix_kernel("+ missing", "");
  EXPECT_EQ(run_on(Driver::pocl).code, 0);
}

TEST_F(Export, AnOverrunIsFoundByGuardsOfItsOwn) {
  record_source("kernel void run(global int *a) { a[get_global_id(0) + 1] = 1; }", {"--guard"});
  build();
  const test::Result failed = run_on(Driver::pocl);
  EXPECT_EQ(failed.code, 1);
  EXPECT_THAT(failed.err, HasSubstr("4 bytes past the end"));
  fix_kernel(" + 1] = 1", "] = 1");
  EXPECT_EQ(run_on(Driver::pocl).code, 0);
}

TEST_F(Export, SurvivesADamagedTraceWhoseGuardedBufferHasNoId) {
  record_source("kernel void run(global int *a) { a[get_global_id(0) + 1] = 1; }", {"--guard"});
  Trace trace = recorded();
  for (auto& step : trace.steps)
    if (const auto* call = std::get_if<Call>(step.get()); call && call->meaning() == Meaning::make_buffer) {
      Call damaged = *call;
      damaged.result = Handle{};
      step = std::make_shared<Step>(std::move(damaged));
    }
  save_trace(trace, path("damaged.cltrace"));
  EXPECT_EQ(clrepro({"export", "damaged.cltrace", "-o", "."}).code, 0);
}

TEST_F(Export, AKernelsAssertionAborts) {
  record_source(
      "#include \"clrepro_assert.h\"\nkernel void run(global int *a) { CLREPRO_ASSERT(a[get_global_id(0)] != "
      "7); }");
  build();
  const test::Result failed = run_on(Driver::pocl);
  EXPECT_EQ(failed.code, 128 + SIGABRT);
  EXPECT_THAT(failed.err, HasSubstr("work-item (7, 0, 0)"));
  fix_kernel("!= 7", "!= 70");
  EXPECT_EQ(run_on(Driver::pocl).code, 0);
}

TEST_F(Export, AWrongResultIsComparedWithTheReferences) {
  use(Driver::rusticl);
  record_source("kernel void run(global int *a) {\n#ifdef POCL_DEVICE_ADDRESS_BITS\n  a[5] = 1;\n#endif\n}");
  use(Driver::all);
  environment["RUSTICL_ENABLE"] = "llvmpipe";
  const test::Result report = clrepro({"report", "app.cltrace", "-o", "ticket.zip", "--device", "portable",
                                       "--reference", "rusticl", "--json"});
  EXPECT_EQ(report.field("/outcome/kind"), "wrong-result");
  build("ticket.zip");
  const test::Result failed = run_on(Driver::pocl);
  EXPECT_EQ(failed.code, 1);
  EXPECT_THAT(failed.err, HasSubstr("wrong result at byte 20"));
  EXPECT_EQ(run_on(Driver::rusticl).code, 0);
}

using Scenario = std::pair<const char*, const char*>;
struct ExportedPath : Export, testing::WithParamInterface<Scenario> {};

TEST_F(Export, ThePaddingOfAVectorOfThreeIsNotCompared) {
  write_file(path("kernel.cl"), "kernel void run(global int3* v) { v[0] = abs_diff(0, INT_MIN); }");
  record({test::app("run_source"), "kernel.cl", "", "1"});
  ASSERT_EQ(clrepro({"report", "app.cltrace", "--reference", "oclgrind", "-o", "ticket.zip"}).code, 0);
  build("ticket.zip");
  EXPECT_THAT(run_on(Driver::pocl).err, HasSubstr("wrong result at byte 0"));
  fix_kernel("v[0] = abs_diff(0, INT_MIN)", "*(global int4*)v = (int4)((int3)(INT_MIN), 77)");
  const test::Result fixed = run_on(Driver::pocl);
  EXPECT_EQ(fixed.code, 0) << fixed;
}

// The program of a wrong result compares what it reads with the trace, so passing the trace off as one checks
// every read.
TEST_P(ExportedPath, ReadsWhatTheApplicationRead) {
  ASSERT_EQ(record({test::app(GetParam().first), GetParam().second}).code, 0);
  Trace trace = recorded();
  trace.metadata.outcome = {.signature = {.kind = OutcomeKind::wrong_result}};
  save_trace(trace, path("checked.cltrace"));
  build("checked.cltrace");
  EXPECT_THAT(read_file(path("repro.c")), HasSubstr(" expect("));
  const test::Result result = run({path("a.out")});
  EXPECT_EQ(result.code, 0) << result;
}

std::vector<Scenario> exported_scenarios() {
  std::vector<Scenario> all;
  for (const char* name :
       {"write_behind_read", "write_partly_behind_read", "write_behind_user_event", "unmap_behind_user_event",
        "polled_read", "maps", "pinned_staging", "host_pointer_written_in_place", "rectangles",
        "sub_buffers_and_fills", "images", "coarse_svm", "fine_svm", "invalid_arguments"})
    all.emplace_back("data_paths", name);
  for (const char* name : {"woken_by_another_thread", "calls_in_callbacks", "read_revealed_by_callback",
                           "out_of_order_queue", "many_threads"})
    all.emplace_back("orderings", name);
  for (const char* name : {"explicit_lengths", "compiled_and_linked", "command_buffer", "native_kernel"})
    all.emplace_back("programs", name);
  return all;
}

INSTANTIATE_TEST_SUITE_P(, ExportedPath, testing::ValuesIn(exported_scenarios()),
                         [](const auto& info) { return info.param.second; });

TEST_F(Export, RefusesAFolderThatCannotBeMade) {
  record_source("kernel void run(global int *a) {}");
  const test::Result result = clrepro({"export", "app.cltrace", "-o", "kernel.cl/inside"});
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("cannot make the folder kernel.cl/inside"));
}

}  // namespace
}  // namespace clrepro

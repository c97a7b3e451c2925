#include <algorithm>
#include <csignal>

#include "tests/support/calls.h"
#include "tests/support/session.h"

namespace clrepro {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string wild_kernel = "kernel void run(global int *a) { a[1L << 40] = 1; }";

struct Catch : test::Session {
  test::Result catch_failure(std::vector<std::string> flags, const std::vector<std::string>& application) {
    flags.insert(flags.begin(), {"catch", "-o", "ticket.zip", "--json"});
    flags.emplace_back("--");
    flags.insert(flags.end(), application.begin(), application.end());
    return clrepro(flags);
  }
  std::string entry(const std::string& name) { return run({"unzip", "-p", "ticket.zip", name}).out; }
  std::vector<std::string> running(const std::string& source, const std::string& options = "") {
    write_file(path("kernel.cl"), source);
    return {test::app("run_source"), "kernel.cl", options};
  }
  /// The page after its scripts have run.
  std::string rendered_page() {
    write_file(path("report.html"), entry("report.html"));
    const test::Result shown =
        run({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
             "--enable-logging=stderr", "--user-data-dir=" + path("profile").string(), "--dump-dom",
             "file://" + path("report.html").string()});
    EXPECT_THAT(shown.err, Not(HasSubstr(":CONSOLE")));
    return shown.out.substr(0, shown.out.find("<script type=\"application/json\""));
  }
};

TEST_F(Catch, GoesFromACrashToASmallTicket) {
  const test::Result result = catch_failure({}, haystack("subbuffer_rect.c"));
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/verdict"), "driver");
  EXPECT_EQ(result.field("/program/failures"), result.field("/program/runs"));
  EXPECT_GT(result.number("/program/runs"), 0);
  EXPECT_LT(std::filesystem::file_size(path("ticket.zip")), 64 << 10);
  EXPECT_LE(std::ranges::count(entry("repro.c"), '\n'), 80);
  EXPECT_THAT(entry("report.md"),
              testing::AllOf(testing::StartsWith("# crash: SIGSEGV in clEnqueueCopyBufferRect"),
                             HasSubstr("libpocl2 "), HasSubstr("cc repro.c -lOpenCL")));
  EXPECT_EQ(clrepro({"replay", "ticket.zip", "--json"}).field("/same_as_recorded"), "true");
  EXPECT_EQ(clrepro({"info", "ticket.cltrace", "--json"}).field("/calls"), result.field("/before/calls"));
  EXPECT_FALSE(std::filesystem::exists(path("ticket.best.cltrace")));
}

TEST_F(Catch, WritesNoTicketForAHealthyRun) {
  const test::Result result = catch_failure({"--repeat", "2"}, haystack());
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err,
              testing::AllOf(HasSubstr("run 1 of 2 did not fail"), HasSubstr("there is no ticket")));
  EXPECT_FALSE(std::filesystem::exists(path("ticket.zip")));
}

TEST_F(Catch, RerunsTheApplicationUntilItFails) {
  const std::string script = R"([ -e seen ] && exec "$1" "$2"; touch seen; exec "$0" "$2")";
  const test::Result result =
      catch_failure({"--repeat", "5", "--test", "/bin/false"},
                    {"sh", "-c", script, haystack()[0], haystack("subbuffer_rect.c")[0], haystack()[1]});
  EXPECT_EQ(result.field("/notes/0"), "The application failed in 1 of 2 recorded runs");
}

TEST_F(Catch, KeepsAnOddSourceByteForByteAndAsText) {
  const std::string source =
      "\xef\xbb\xbf// caf\xe9 ?\?/ \"q\" ```` </script><img src=x> <!--\r\n#define ONE \\\r\n\t1\r\n" +
      wild_kernel + "\r\n";
  const test::Result result = catch_failure({"--test", "/bin/false"}, running(source));
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_THAT(result.field("/notes/0"), HasSubstr("Minimizing failed"));
  EXPECT_GT(result.number("/program/failures"), 0);
  EXPECT_EQ(entry("source/*"), source);
  EXPECT_THAT(entry("report.md"), HasSubstr("`````c\n// caf\\xe9 ?\?/ \"q\" ```` </script>"));
  const std::string page = rendered_page();
  EXPECT_THAT(page, HasSubstr("```` &lt;/script&gt;&lt;img src=x&gt; &lt;!--\n#define"));
  EXPECT_THAT(page, HasSubstr("<mark class=\"guilty\">kernel void run"));

  run({"unzip", "ticket.zip"});
  run({"cc", "-std=c99", "-Wall", "-Werror", "repro.c", "-lOpenCL"});
  record({path("a.out")});
  EXPECT_THAT(clrepro({"dump", "app.cltrace", "--source"}).out, HasSubstr(source));
}

TEST_F(Catch, LeavesNamesAndPathsOutOfTheTicket) {
  const std::filesystem::path home = path("hömes of/quill");
  std::filesystem::create_directories(home);
  write_file(home / "secret.h", "// quill wrote " + (home / "secret.h").string() + "\n" + wild_kernel);
  environment.insert({{"USER", "quill"}, {"HOME", home}, {"API_TOKEN", "hunter2"}});
  record(running("#include \"" + (home / "secret.h").string() + "\"\n", "-I /opt/quill/include"));
  const test::Result result = clrepro({"report", "app.cltrace", "-o", "ticket.zip", "--json"});
  EXPECT_GT(result.number("/program/failures"), 0);
  const std::string all = entry("*") + clrepro({"dump", "ticket.zip"}).out +
                          clrepro({"dump", "ticket.zip", "--source"}).out +
                          clrepro({"info", "ticket.zip", "--json"}).out;
  for (const std::string& word :
       {std::string("quill"), std::string("hunter2"), path("").parent_path().filename().string()})
    EXPECT_EQ(all.find(word), std::string::npos) << word;
}

TEST_F(Catch, WithholdsATraceThatItCouldNotAnonymize) {
  const test::Result result = catch_failure({"--anonymize", "--test", "/bin/false"}, running(wild_kernel));
  EXPECT_THAT(result.field("/notes/0"), HasSubstr("could not be anonymized"));
  EXPECT_EQ(run({"unzip", "-Z1", "ticket.zip"}).out, "report.html\nreport.md\n");
  EXPECT_THAT(entry("*"),
              testing::AllOf(Not(HasSubstr("1L <<")), Not(HasSubstr("run_source")), Not(HasSubstr("`run`"))));
}

TEST_F(Catch, ReplaysARecordingWithNoVerdictOnlyWhenAllowed) {
  record(running(wild_kernel));
  Trace cut = recorded();
  cut.metadata.outcome = {};
  save_trace(cut, path("app.cltrace"));
  const test::Result asked = clrepro({"report", "app.cltrace", "--json"});
  EXPECT_EQ(asked.field("/ticket"), "run_source-cut-off.zip");
  EXPECT_EQ(asked.field("/replays/summary"), "was not run: a replay might freeze the machine");
  EXPECT_EQ(clrepro({"report", "app.cltrace", "--json", "--yes"}).field("/outcome/kind"), "crash");
}

TEST_F(Catch, NeverClaimsAReproductionThatItDidNotSee) {
  record(haystack("subbuffer_rect.c"));
  environment["PATH"] = path("nothing");
  const test::Result result = clrepro({"report", "app.cltrace", "-o", "ticket.zip", "--json", "--no-replay"});
  EXPECT_EQ(result.field("/program/summary"), "was not run: --no-replay was given");
  EXPECT_EQ(clrepro({"report", "app.cltrace", "-o", "ticket.zip", "--json"}).field("/program/summary"),
            "was not run: this machine has no C compiler");
}

TEST_F(Catch, RefusesAnUnwritableTicketBeforeItRunsAnything) {
  const test::Result result = clrepro({"catch", "-o", "missing/ticket.zip", "--", "touch", "ran"});
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("cannot write missing/ticket.zip"));
  EXPECT_FALSE(std::filesystem::exists(path("ran")));
}

TEST_F(Catch, ThePageOfALongTraceDrawsOnlyTheCallsInSight) {
  Trace trace;
  trace.append(test::make_call(FunctionId::clCreateCommandQueue, {}, ObjectId{1}));
  for (int i = 1; i < 100'000; ++i)
    trace.append(test::make_call(FunctionId::clFinish, {{"command_queue", Handle{ObjectId{1}}}}));
  trace.metadata.outcome = {
      .signature = {.kind = OutcomeKind::crash, .signal = SIGSEGV}, .call = 99'999, .function = "clFinish"};
  save_trace(trace, path("app.cltrace"));
  const test::Result result = clrepro({"report", "app.cltrace", "-o", "ticket.zip", "--no-replay"});
  ASSERT_EQ(result.code, 0) << result;
  const std::string page = rendered_page();
  EXPECT_THAT(page, HasSubstr("99,999</span><span class=\"tag\">fails</span>clFinish("));
  EXPECT_THAT(page, Not(HasSubstr(">99,900</span>")));
}

}  // namespace
}  // namespace clrepro

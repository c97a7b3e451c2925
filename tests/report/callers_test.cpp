#include <algorithm>

#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Callers : Session {
  static std::string line_with(const std::string& comment, const std::string& file = "callers.c") {
    const std::string text = read_file(source_file("tests/apps/" + file));
    const std::string before = text.substr(0, text.find(" " + comment));
    EXPECT_LT(before.size(), text.size()) << comment;
    return std::to_string(1 + std::ranges::count(before, '\n'));
  }
  Result info(const std::string& trace = "app.cltrace") const { return clrepro({"info", trace, "--json"}); }
  std::string entry(const std::string& name) const { return run({"unzip", "-p", "ticket.zip", name}).out; }
};

TEST_F(Callers, AFailureOnTheApplicationsThreadHasItsLineWithoutAFlag) {
  const std::map<std::string, std::string> comments = {{"refused", "is refused"},
                                                       {"never_set", "waits for ever"},
                                                       {"wild_pointer", "passes a wild pointer"},
                                                       {"own_crash", "crashes in the C library"}};
  for (const auto& [scenario, comment] : comments) {
    const Result result =
        record({app("callers"), scenario}, {"--timeout", scenario == "never_set" ? "2" : "60"});
    EXPECT_THAT(result.err, HasSubstr(", at callers.c:" + line_with(comment) + "\n"));
    EXPECT_EQ(info().field("/outcome/caller/function"), scenario);
    EXPECT_THAT(recorded().metadata.call_sites, testing::IsEmpty());
  }
  record({app("callers"), "own_crash"});
  EXPECT_EQ(info().field("/outcome/stacks/0/frames/1/file"), "callers.c");
  EXPECT_EQ(info().field("/outcome/stacks/0/frames/1/line"), line_with("crashes in the C library"));
}

TEST_F(Callers, ThatLineOutlivesMinimizing) {
  record({app("callers"), "refused"});
  const Result result = clrepro({"minimize", "app.cltrace", "-o", "small.cltrace", "--json"});
  EXPECT_LT(result.number("/after/calls"), result.number("/before/calls"));
  EXPECT_EQ(result.field("/outcome/caller/line"), line_with("is refused"));
  EXPECT_EQ(clrepro({"replay", "small.cltrace", "--json"}).field("/outcome/caller/line"),
            line_with("is refused"));
}

TEST_F(Callers, AKernelsCrashLeadsToItsLaunchUnlessTheTicketIsAnonymous) {
  record({app("callers"), "wild_launch"}, {"--callers"});
  const std::string launch = "callers.c:" + line_with("launches");
  EXPECT_THAT(clrepro({"dump", "app.cltrace"}).out, HasSubstr("  // " + launch + "\n"));
  EXPECT_THAT(replay().field("/outcome/summary"), testing::EndsWith("launched at " + launch));

  const std::vector<std::string> no_others = {"--compare", "pocl.icd", "-o", "ticket.zip"};
  const auto report = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), no_others.begin(), no_others.end());
    const Result result = clrepro(arguments);
    EXPECT_EQ(result.code, 0) << result;
    return result.out;
  };
  ASSERT_EQ(clrepro({"minimize", "app.cltrace", "-o", "small.cltrace"}).code, 0);
  EXPECT_THAT(report({"report", "small.cltrace"}), HasSubstr("the application's source files"));
  const std::string chain =
      "secret_step (" + launch + "), from wild_launch (callers.c:" + line_with("steps too far") + ")";
  EXPECT_THAT(entry("report.html"), HasSubstr(chain));
  EXPECT_THAT(entry("report.html"), Not(HasSubstr("unrelated_work")));

  report({"report", "small.cltrace", "--anonymize"});
  EXPECT_THAT(entry("report.*") + entry("repro.c") + info("ticket.zip").out,
              testing::AllOf(HasSubstr("SIGSEGV"), Not(HasSubstr("callers.c")), Not(HasSubstr("secret"))));
  EXPECT_THAT(load_trace(path("ticket.zip")).metadata.call_sites, testing::IsEmpty());
}

TEST_F(Callers, AFlightRecorderKeepsTheLines) {
  record({app("callers"), "long_run"}, {"--callers", "--keep", "1M"});
  EXPECT_LT(info().number("/calls"), 200);
  EXPECT_EQ(info().field("/outcome/caller/line"), line_with("is refused"));
  EXPECT_EQ(replay().field("/outcome/caller/line"), line_with("is refused"));
}

TEST_F(Callers, PythonGivesTheScriptsLines) {
  const Result result = record({"/usr/bin/python3", source_file("tests/apps/callers.py")}, {"--callers"});
  EXPECT_EQ(result.code, 1) << result;
  EXPECT_THAT(clrepro({"inspect", "app.cltrace", "--call", info().field("/outcome/call")}).out,
              HasSubstr("allocate (callers.py:" + line_with("allocates", "callers.py") +
                        "), from <module> (callers.py:" + line_with("asks for nothing", "callers.py") + ")"));
}

TEST_F(Callers, InlinedBindingsArePassedOver) {
  write_file(path("main.cpp"),
             "#define CL_HPP_TARGET_OPENCL_VERSION 300\n"
             "#include <CL/opencl.hpp>\n"
             "namespace app {\n"
             "inline bool allocate(cl::Context& context) { return cl::Buffer(context, 0, 0)() != nullptr; }\n"
             "__attribute__((noinline)) int run() {\n"
             "  cl::Context context(CL_DEVICE_TYPE_ALL);\n"
             "  return allocate(context) ? 0 : 1;\n"
             "}}\n"
             "int main() { return 2 * app::run(); }\n");
  for (const std::string compiler : {"c++", "clang++-15"}) {
    ASSERT_EQ(run({compiler, "-g", "-O2", "main.cpp", "-lOpenCL"}).code, 0);
    record({"./a.out"}, {"--callers"});
    EXPECT_THAT(clrepro({"inspect", "app.cltrace", "--call", info().field("/outcome/call")}).out,
                HasSubstr("in allocate (main.cpp:4), from run (main.cpp:7), from main (main.cpp:9)\n"))
        << compiler;
  }
}

}  // namespace
}  // namespace clrepro::test

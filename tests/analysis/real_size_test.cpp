// Bugs behind healthy work of real size, where Oclgrind alone would take minutes.
#include "base/files.h"
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class RealSize : public Session {
 protected:
  Result after(const std::string& scenario, std::vector<std::string> command) const {
    record({app("frames"), scenario}, {"--callers"});
    command.insert(command.begin() + 1, {"app.cltrace", "--json"});
    return clrepro(command);
  }
  static void expect_bug(const Result& result, const std::string& kind) {
    EXPECT_EQ(result.field("/verdict"), "application") << result;
    EXPECT_EQ(result.field("/findings/0/kind"), kind) << result;
  }
};

TEST_F(RealSize, AHealthyProgramHasEveryLaunchCheckedAndSaysWhatWasSampled) {
  const Result result = after("healthy", {"replay", "--check"});
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/complete"), "true");
  EXPECT_EQ(result.number("/kernels_checked"), 4);
  EXPECT_EQ(result.field("/suspicions"), "[]");
  EXPECT_THAT(result.field("/limits/0"), HasSubstr("a few work-groups"));
}

TEST_F(RealSize, AComputedIndexIsFollowedToTheLaunchThatWroteIt) {
  const Result result = after("short_curve", {"explain"});
  expect_bug(result, "invalid-access");
  EXPECT_THAT(result.field("/reason"), HasSubstr("reads curve[252], but `curve` has 252 elements (line 3)"));
  EXPECT_EQ(result.field("/confidence"), "likely");
  EXPECT_EQ(result.field("/kernel_owner"), "program");
  EXPECT_EQ(result.number("/findings/0/work_item/0"), 210001);
  EXPECT_EQ(result.number("/chain/0/element"), 210001);
  EXPECT_EQ(result.number("/chain/0/value"), 255);
  EXPECT_EQ(result.field("/chain/0/text"), "level[get_global_id(0)] /= 4;");
  EXPECT_EQ(result.field("/chain/0/caller/file"), "scenario.h");
  EXPECT_EQ(result.number("/chain/1/value"), 1020);
  EXPECT_LT(result.number("/chain/1/call"), result.number("/chain/0/call"));

  const Result confirmed = clrepro({"explain", "app.cltrace", "--json", "--against", "rusticl.icd"});
  EXPECT_EQ(confirmed.field("/confidence"), "proven") << confirmed;
}

TEST_F(RealSize, AnUploadedIndexIsFollowedThroughACopyAndProvesTheBug) {
  const Result result = after("uploaded_index", {"explain"});
  expect_bug(result, "invalid-access");
  EXPECT_EQ(result.field("/confidence"), "proven");
  EXPECT_EQ(result.number("/chain/0/value"), 1 << 30);
  EXPECT_EQ(result.number("/chain/0/element"), 1234);
  EXPECT_EQ(result.field("/chain/0/function"), "clEnqueueCopyBuffer");
  EXPECT_EQ(result.field("/chain/1/function"), "clCreateBuffer");
}

TEST_F(RealSize, AnUploadedValueThatALaunchShouldHaveReplacedIsNotTheApplications) {
  use(Driver::faulty);
  environment["FAULT"] = "short";
  environment["FAULT_AT"] = "work";
  const Result result = after("replaced_marks", {"explain", "--against", "rusticl.icd"});
  EXPECT_EQ(result.number("/chain/0/value"), -1) << result;
  EXPECT_EQ(result.field("/verdict"), "driver");
}

TEST_F(RealSize, TheTicketOfABadAccessThatTheDriverCausedIsAValidProgram) {
  use(Driver::faulty);
  environment["FAULT"] = "short";
  environment["FAULT_AT"] = "work";
  const Result result = clrepro({"catch", "--check", "--json", "--compare", "rusticl.icd", "-o", "t.zip",
                                 "--", app("frames"), "replaced_marks"});
  EXPECT_EQ(result.field("/verdict"), "driver") << result;
  EXPECT_GT(result.number("/replays/failures"), 0);
  EXPECT_EQ(clrepro({"replay", "t.zip", "--check", "--device", "pocl.icd"}).code, 0);
}

TEST_F(RealSize, ADriverThatLosesWritesMakesUpNoBadAccess) {
  use(Driver::faulty);
  environment["FAULT_AT"] = "write";
  for (const char* fault : {"drop", "short"}) {
    environment["FAULT"] = fault;
    const Result result = after("healthy", {"replay", "--check"});
    EXPECT_EQ(result.code, 125) << result;
    EXPECT_THAT(result.field("/unchecked"), HasSubstr("does not store what is written"));
  }
}

TEST_F(RealSize, CatchTellsTheWholeStoryInAFewLinesAndKeepsTheClampAndTheValue) {
  const Result result = clrepro({"catch", "--check", "-o", "t.zip", "--", app("frames"), "short_curve"});
  EXPECT_THAT(result.out, HasSubstr("cause: most likely a bug in the application: `work` reads curve[252]"));
  EXPECT_THAT(result.out, HasSubstr("had read in[210001] = 255."));
  EXPECT_THAT(result.out, HasSubstr(", launched at scenario.h:"));
  EXPECT_LE(std::ranges::count(result.out, '\n'), 15) << result;
  EXPECT_EQ(clrepro({"info", "--json", "t.zip"}).number("/launches"), 1);
  EXPECT_THAT(clrepro({"dump", "--source", "t.zip"}).out, HasSubstr("clamp("));
  const Result small = clrepro({"explain", "--json", "t.zip"});
  EXPECT_EQ(small.number("/findings/0/element"), 252) << small;
  EXPECT_EQ(small.number("/chain/0/value"), 255);
}

TEST_F(RealSize, CallsAndKernelChooseTheLaunches) {
  const long launch = after("short_curve", {"replay", "--check"}).number("/outcome/call");
  EXPECT_EQ(replay({"--check", "--calls", std::to_string(launch) + "-"}).code, 1);
  EXPECT_EQ(replay({"--check", "--kernel", "work", "--calls", "0-" + std::to_string(launch - 1)}).code, 0);
  for (const std::vector<std::string>& flags :
       std::vector<std::vector<std::string>>{{"--check", "--kernel", "other"},
                                             {"--check", "--calls", "9-3"},
                                             {"--check", "--calls", "x"},
                                             {"--kernel", "work"}})
    EXPECT_EQ(replay(flags).code, 2) << flags.back();
}

TEST_F(RealSize, EachKindOfBugIsNamedWithItsLine) {
  for (const auto& [scenario, kind, line] : {std::tuple("no_wait", "missing-wait", 3),
                                             {"no_barrier", "race", 3},
                                             {"unwritten_used", "uninitialized", 2},
                                             {"wrong_channel_type", "argument-type", 3}}) {
    const Result result = after(scenario, {"explain"});
    expect_bug(result, kind);
    EXPECT_EQ(result.number("/findings/0/line"), line) << scenario;
    EXPECT_THAT(replay({"--check"}).field("/outcome/signature"), HasSubstr(kind));
  }
}

TEST_F(RealSize, TheRulesNameTheArgumentWithoutAReplay) {
  const Result released = after("released_curve", {"explain", "--no-replay"});
  expect_bug(released, "released-object");
  EXPECT_THAT(released.field("/reason"),
              HasSubstr("argument 2 (`curve`) of `work` after its last release, by clReleaseMemObject"));
  expect_bug(after("image_in_place", {"explain", "--no-replay"}), "argument-type");
}

TEST_F(RealSize, WhatMayBeMeantIsOnlySuspected) {
  for (const auto& [scenario, words] :
       {std::pair("integer_for_float", "the integer 3, which arrive as 4e-45"),
        {"unpadded_struct", "records of 20 bytes where the kernel's have 48"},
        {"unwritten_copied", "reads in[306560], which nothing has written"}}) {
    const Result result = after(scenario, {"replay", "--check"});
    EXPECT_EQ(result.code, 0) << result;
    EXPECT_THAT(result.field("/suspicions/0"), HasSubstr(words));
  }
}

TEST_F(RealSize, ANanIsSeenBeforeAnImageOfIntegersHidesIt) {
  const Result result = after("nan_in_image", {"replay", "--nan"});
  EXPECT_EQ(result.field("/outcome/kind"), "not-finite") << result;
  EXPECT_THAT(result.field("/outcome/detail"), HasSubstr("pixel (81, 328) of `out`"));
}

TEST_F(RealSize, TheDriverIsBlamedForAnOverlapThatIsNoneAndForAWrongBorder) {
  const Result copy = after("interleaved_copy", {"explain"});
  EXPECT_EQ(copy.field("/verdict"), "driver") << copy;
  EXPECT_THAT(copy.field("/reason"), HasSubstr("share no byte"));
  const Result border = after("border_alpha", {"explain", "--reference", "rusticl.icd"});
  EXPECT_EQ(border.field("/verdict"), "driver") << border;
}

TEST_F(RealSize, InspectGivesTheElementsThatALaunchTouchesAndAnImagesPixels) {
  const long launch = after("unwritten_used", {"replay", "--check"}).number("/outcome/call");
  const Result filler = clrepro({"inspect", "app.cltrace", "--json", "--call", std::to_string(launch - 7)});
  EXPECT_EQ(filler.field("/arguments/0/writes"), "[[0,306559]]") << filler;
  EXPECT_EQ(filler.field("/arguments/0/reads"), "[]");
  EXPECT_EQ(filler.field("/arguments/1/reads"), "[[0,0]]");

  const std::string shading = after("nan_in_image", {"replay", "--nan"}).field("/outcome/call");
  EXPECT_EQ(clrepro({"inspect", "app.cltrace", "--json", "--call", shading}).field("/arguments/1/shape"),
            "[640,480]");
  EXPECT_THAT(clrepro({"inspect", "app.cltrace", "--call", shading}).out, HasSubstr("(0, 0).R 0 -> "));
}

TEST_F(RealSize, ExtractListsKernelsAndEditedSourceFindsTheAssertsHeader) {
  record({app("frames"), "short_curve"});
  EXPECT_THAT(clrepro({"extract", "app.cltrace", "-o", "src"}).out, HasSubstr(".cl  (kernels: work)"));
  for (const auto& file : std::filesystem::directory_iterator(path("src"))) {
    std::string text = read_file(file);
    if (const std::size_t line = text.find("  out[i] = curve"); line != std::string::npos)
      write_file(file, "#include \"clrepro_assert.h\"\n" + text.insert(line, "CLREPRO_ASSERT(in[i] < 252);"));
  }
  EXPECT_THAT(replay({"--source", "src"}).field("/outcome/signature"), HasSubstr("in[i] < 252"));
}

TEST_F(RealSize, AKernelWithoutTestsIsNamedAndTheCheckDoesNotPass) {
  record({app("frames"), "healthy"});
  environment["PATH"] = path("nothing").string();
  const Result result = replay({"--check"});
  EXPECT_EQ(result.code, 125) << result;
  EXPECT_THAT(result.field("/unchecked/0"),
              HasSubstr("`work` were not tested on the device, since clang is not installed"));
  EXPECT_THAT(result.out, Not(HasSubstr("\"complete\": true")));
}

}  // namespace
}  // namespace clrepro::test

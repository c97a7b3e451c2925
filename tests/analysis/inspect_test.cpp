#include <algorithm>
#include <cstring>

#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct Inspect : Session {
  Result inspect(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"inspect", "app.cltrace"});
    return clrepro(flags);
  }

  /// The numbers of the trace's launches.
  std::vector<std::string> launches() const {
    std::vector<std::string> numbers;
    for (const auto& step : recorded().steps)
      if (const auto* call = std::get_if<Call>(step.get()); call && call->meaning() == Meaning::launch)
        numbers.push_back(std::to_string(call->index));
    return numbers;
  }
};

TEST_F(Inspect, ShowsALaunchsArgumentsAndWhatItChanged) {
  record({app("numbers"), "diffusion"});
  const Result result = inspect({"--call", launches()[0], "--json"});
  EXPECT_EQ(result.field("/kernel"), "work") << result;
  EXPECT_EQ(result.field("/arguments/0/type"), "global const float *");
  EXPECT_EQ(result.field("/arguments/0/changed/count"), "0");
  EXPECT_EQ(result.field("/arguments/1/name"), "to");
  EXPECT_EQ(result.field("/arguments/1/count"), "768");
  EXPECT_EQ(result.field("/arguments/1/min"), "-7");
  EXPECT_EQ(result.field("/arguments/1/max"), "2");
  EXPECT_EQ(result.field("/arguments/1/changed/count"), "5");
  EXPECT_EQ(result.field("/arguments/2/value"), "2");
  EXPECT_EQ(inspect({"--call", launches()[0], "--before", "--json"}).field("/arguments/1/min"), "0");
  EXPECT_EQ(inspect({"--call", launches()[34], "--json"}).field("/arguments/1/inf"), "121");
}

TEST_F(Inspect, WritesArraysPicturesAndBytes) {
  record({app("numbers"), "diffusion"});
  for (const char* name : {"ä field.npy", "field.png", "field.bin"})
    ASSERT_EQ(inspect({"--call", launches()[0], "--arg", "1", "--shape", "32x24", "-o", name}).code, 0)
        << name;
  const std::string bytes = read_file(path("field.bin"));
  ASSERT_EQ(bytes.size(), 768 * sizeof(float));
  float centre = 0;
  std::memcpy(&centre, &bytes[(32 * 12 + 9) * sizeof(float)], sizeof centre);
  EXPECT_EQ(centre, -7);
  const Result read =
      run({"/usr/bin/python3", "-c",
           "import numpy, PIL.Image as image\n"
           "a, p = numpy.load('ä field.npy'), image.open('field.png')\n"
           "print(a.shape, a.dtype, a[12, 9], p.size, p.getpixel((9, 12)), p.getpixel((9, 11)))"});
  EXPECT_EQ(read.out, "(24, 32) float32 -7.0 (32, 24) (0, 0, 0) (255, 255, 255)\n") << read;
}

TEST_F(Inspect, LeavesOutLaunchesThatOnlyReadTheMemory) {
  record({app("numbers"), "readers"});
  const Result launches = clrepro({"dump", "app.cltrace", "--function", "clEnqueueNDRangeKernel", "--json"});
  const Result result =
      clrepro({"inspect", "app.cltrace", "--call", launches.field("/calls/51/index"), "--json"});
  EXPECT_EQ(result.field("/arguments/1/values/0"), "8") << result;
  EXPECT_LT(result.number("/calls_replayed"), 30);
}

TEST_F(Inspect, AnImageHasItsOwnShape) {
  record({app("numbers"), "image"});
  ASSERT_EQ(inspect({"--call", launches()[0], "-o", "image.npy"}).code, 0);
  EXPECT_EQ(
      run({"/usr/bin/python3", "-c", "import numpy; a = numpy.load('image.npy'); print(a.shape, a[0, 3, 2])"})
          .out,
      "(2, 4, 4) 0.25\n");
}

TEST_F(Inspect, ShowsTheMemoryBeforeALaunchThatCrashes) {
  record(haystack("wild_write.cl"));
  const Result dump = clrepro(
      {"dump", "app.cltrace", "--kernel", "trigger", "--function", "clEnqueueNDRangeKernel", "--json"});
  const Result result = inspect({"--call", dump.field("/calls/0/index"), "--json"});
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.field("/state"), "before") << result;
  EXPECT_EQ(result.field("/outcome/kind"), "crash");
  EXPECT_EQ(result.field("/arguments/1/min"), "0");
  EXPECT_LT(result.number("/calls_replayed"), dump.number("/calls/0/index"));
}

TEST_F(Inspect, EachWrongRequestGetsOneClearMessage) {
  record({app("numbers"), "diffusion"});
  const std::string launch = launches()[0];
  const std::string last = std::to_string(recorded().metadata.totals.calls - 1);
  const std::string released = inspect({"--call", launch, "--json"}).field("/arguments/1/object");
  for (const auto& [flags, message] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"--call", "9999"}, "there is no call 9,999"},
           {{"--call", last, "--object", released}, released + " was released by call"},
           {{"--call", last, "--object", "mem999"}, "there is no object mem999"},
           {{"--call", launch, "--as", "quad"}, "--as quad is no type"},
           {{"--call", launch, "--arg", "3"}, "has no argument 3"},
           {{"--call", launch, "--shape", "32x"}, "is no shape"},
           {{"--call", launch, "-o", "field.txt"}, "must end in .npy"}}) {
    const Result result = inspect(flags);
    EXPECT_EQ(result.code, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result;
  }
}

TEST_F(Inspect, DumpShowsSmallDataAsValues) {
  environment["RATE"] = "0.25";
  record({app("numbers"), "diffusion"});
  EXPECT_THAT(clrepro({"dump", "app.cltrace"}).out, HasSubstr("arg_value=0.25)"));
  record({app("numbers"), "doubles"});
  EXPECT_THAT(clrepro({"dump", "app.cltrace"}).out, HasSubstr("{4, 9, -1, 1}"));
}

TEST_F(Inspect, DiffNamesTheFirstLaunchWhoseMemoryDiffers) {
  environment["RATE"] = "0.25";
  record({app("numbers"), "diffusion"});
  std::filesystem::rename(path("app.cltrace"), path("stable.cltrace"));
  environment["RATE"] = "0.5";
  record({app("numbers"), "diffusion"});
  EXPECT_EQ(clrepro({"diff", "--memory", "app.cltrace", "app.cltrace"}).code, 0);
  const Result result = clrepro({"diff", "--memory", "stable.cltrace", "app.cltrace", "--json"});
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.field("/first_call"), launches()[0]) << result;
  EXPECT_EQ(result.field("/arguments/0/name"), "to");
  EXPECT_EQ(result.field("/arguments/0/values/0/element"), "361");
  EXPECT_EQ(result.field("/arguments/0/values/0/first"), "0.25");
  EXPECT_EQ(result.field("/arguments/0/values/0/second"), "0.5");
}

TEST_F(Inspect, DiffComparesTwoDriversAndNeverOneInTheirPlace) {
  environment["RUSTICL_ENABLE"] = "llvmpipe";
  write_file(path("kernel.cl"),
             "kernel void run(global int* a) {\n#ifdef POCL_DEVICE_ADDRESS_BITS\na[0] = 1;\n#else\na[0] = "
             "2;\n#endif\n}");
  record({app("run_source"), "kernel.cl", ""});
  const Result both = clrepro({"diff", "--memory", "app.cltrace", "app.cltrace", "--device", "pocl.icd",
                               "--device", "rusticl.icd", "--json"});
  EXPECT_EQ(both.field("/arguments/0/values/0/first"), "1") << both;
  EXPECT_EQ(both.field("/arguments/0/values/0/second"), "2");

  replay({"--device", "rusticl.icd", "-o", "other.cltrace"});
  const Result hidden = clrepro({"diff", "--memory", "app.cltrace", "other.cltrace"});
  EXPECT_EQ(hidden.code, 125);
  EXPECT_THAT(hidden.err, testing::HasSubstr("give --device twice"));
}

}  // namespace
}  // namespace clrepro::test

// What a trace from a stranger may ask of the machine that opens it.
#include <gmock/gmock.h>

#include "base/files.h"
#include "format/environment.h"
#include "format/text.h"
#include "model/programs/build_steps.h"
#include "model/programs/options.h"
#include "model/state/step_printer.h"
#include "tests/support/calls.h"

namespace clrepro::test {
namespace {

TEST(Strangers, CannotNameAHeaderOutsideItsFolder) {
  using namespace std::string_literals;
  ChunkStore store;
  for (const std::string& name : {"../a.h"s, "/tmp/a.h"s, "a/../../b.h"s, ""s, "."s, "a/"s, ".."s, "a\0/b"s})
    EXPECT_THROW(read_includes(to_value(Includes{{{name, "x"}}}, store), store), Error) << printable(name);
  const Includes fine{{{"sub dir/é..h", "x"}}};
  EXPECT_EQ(read_includes(to_value(fine, store), store).headers, fine.headers);
}

TEST(Strangers, CannotLoadOrWriteFilesThroughBuildOptions) {
  for (const char* options : {"-Xclang -load",
                              "-fplugin=evil.so",
                              "\"-fplugin=evil.so\"",
                              "'-fplugin=evil.so'",
                              "\\-fplugin=evil.so",
                              "-fplu\"\"gin=evil.so",
                              "-o /tmp/x",
                              "--output=x",
                              "--include=x",
                              "-MF=deps",
                              "@more",
                              "\"@more\"",
                              "-fmodules-cache-path=..",
                              "-I /etc",
                              "-include ../x.h",
                              "-include \"/etc/passwd\"",
                              "-DA=\"1 -fplugin=evil.so\"",
                              "-DA=\"1 \"-fplugin=evil.so",
                              "-DA=1\\ -Xclang",
                              "-D -Xclang",
                              "-x \"-load\"",
                              "-DA=\"1 -fdump=/tmp/x\"",
                              "-igc_opts=DumpToCustomDir=/tmp"})
    EXPECT_THAT(portable_options(options), ::testing::IsEmpty()) << options;
}

TEST(Strangers, KeepOrdinaryBuildOptions) {
  for (const char* option :
       {"-cl-std=CL2.0", "-D HALF=1/2", "-DPATH=\"a b/c\"", "-DX=\"a - b / 2\"", "-DX=\"1 -2/3\"",
        "-DF(...)=0", "-w", "-Werror", "-cl-nv-verbose", "-include sub/a.h", "-x spir", "-O3"})
    EXPECT_THAT(portable_options(option), ::testing::ElementsAre(option));
}

TEST(Strangers, SetOnlyVariablesThatNameNoFile) {
  EXPECT_TRUE(may_replay("RUSTICL_ENABLE", "llvmpipe"));
  for (const char* name :
       {"LD_PRELOAD", "OCL_ICD_VENDORS", "OPENCL_LAYERS", "POCL_EXTRA_BUILD_FLAGS", "PATH"})
    EXPECT_FALSE(may_replay(name, "x")) << name;
  for (const char* value : {"../../tmp/evil", "remote", "a\nb", "$(id)"})
    EXPECT_FALSE(may_replay("POCL_DEVICES", value)) << value;
}

TEST(Strangers, LearnNoSecretOrFolderFromTheEnvironment) {
  EXPECT_EQ(recorded_value("AWS_SECRET_ACCESS_KEY", "x"), std::nullopt);
  EXPECT_EQ(recorded_value("OCL_ICD_VENDORS", "/home/ann/my.icd"), ".../my.icd");
}

TEST(Strangers, CannotSteerATerminal) {
  EXPECT_EQ(printable("\x1b[2J\xc2\x9b\xff é\n"), "\\x1b[2J\\xc2\\x9b\\xff é\\n");
}

TEST(Strangers, CannotMultiplyAHugeKernelName) {
  StepPrinter printer({});
  printer.see(make_call(FunctionId::clCreateKernel, {{"kernel_name", Bytes(8 << 20, 'k')}}, ObjectId{1}));
  Call clone = make_call(FunctionId::clCloneKernel, {{"kernel", Handle{ObjectId{1}}}});
  EXPECT_LE(printer.state().kernel_name(clone).size(), 4096);
}

}  // namespace
}  // namespace clrepro::test

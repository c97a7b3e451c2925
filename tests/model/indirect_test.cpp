// The commands that ask the model, on real drivers, where kernels get their memory indirectly.
#include "model/state/state.h"
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using Indirect = Session;

TEST_F(Indirect, ACloneKeepsItsMisalignedSubBufferOnAnotherDriver) {
  ASSERT_EQ(record({app("indirect"), "clone-part"}).out, "7\n");
  const Result result = replay({"--device", "rusticl.icd"});
  EXPECT_THAT(result.field("/adaptations"), HasSubstr("sub-buffers")) << result;
  EXPECT_EQ(result.number("/reads_checked"), 1) << result;
  EXPECT_EQ(result.number("/mismatches"), 0) << result;
}

TEST_F(Indirect, TheExportGuardsOnlyTheBufferThatACloneOverran) {
  record({app("indirect"), "clone-overrun"}, {"--guard"});
  ASSERT_EQ(clrepro({"export", "app.cltrace", "-o", "."}).code, 0);
  const std::string program = read_file(path("repro.c"));
  EXPECT_THAT(program, HasSubstr("buffer = create_guarded("));
  EXPECT_THAT(program, HasSubstr("buffer2 = clCreateBuffer("));
}

TEST_F(Indirect, DumpCallsASamplerASampler) {
  record({app("indirect"), "sampler"});
  EXPECT_THAT(clrepro({"dump", "app.cltrace"}).out, ContainsRegex("arg_value=sampler[0-9]"));
}

TEST_F(Indirect, ACrashBehindStoredPointersShrinksToOneLaunch) {
  record({app("indirect"), "pointers"});
  const Result result = clrepro({"minimize", "app.cltrace", "-o", "small.cltrace", "--json"});
  ASSERT_EQ(result.field("/outcome/kernel"), "use") << result;
  EXPECT_EQ(result.number("/after/launches"), 1) << result;
  EXPECT_LE(result.number("/after/data_bytes"), 64) << result;
  // Oclgrind has no SVM, so the tests of each access must keep the wild write from becoming another bug.
  EXPECT_THAT(result.out, testing::HasSubstr("makes the original's bad access and no other"));
}

}  // namespace
}  // namespace clrepro::test

// Jobs of two ranks, on a stand-in for NCCL.
#include "tests/support/cuda_session.h"

namespace clrepro::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class CudaRanksOnTestDriver : public CudaTestDriver {
 protected:
  /// Like torchrun, the launcher ends the other rank once one has failed.
  Result launched(std::vector<std::string> command, const std::string& scenario) const {
    const char* const launcher = R"sh(rm -f nccl.*; export WORLD_SIZE=2
      for rank in 0 1; do RANK=$rank "$0" "$1" >out$rank || touch nccl.failed & done
      while [[ -n $(jobs -r) && ! -e nccl.failed ]]; do sleep 0.01; done
      [[ ! -e nccl.failed ]] || { for job in $(jobs -rp); do kill $(cat /proc/$job/task/$job/children); done; wait; exit 1; })sh";
    command.insert(command.end(), {"--", "bash", "-c", launcher, app("cuda_ranks"), scenario});
    return clrepro(command);
  }
};

TEST_F(CudaRanksOnTestDriver, EachRankReplaysAloneWithWhatItWasSent) {
  ASSERT_EQ(launched({"record", "-o", "app.cltrace"}, "healthy").code, 0);
  EXPECT_THAT(read_file(path("out1")), HasSubstr("rank 1: 47\nrank 1: 47\nrank 1: 194\n"));
  std::set<long> ranks;
  for (const auto& file : std::filesystem::directory_iterator(path(""))) {
    if (file.path().extension() != ".cltrace") continue;
    const Result info = clrepro({"info", "--json", file.path()});
    ranks.insert(info.number("/rank"));
    EXPECT_EQ(info.number("/ranks"), 2);
    EXPECT_EQ(info.field("/gaps"), "[]");
    EXPECT_EQ(clrepro({"replay", "--json", file.path()}).number("/reads/equal"), 15);
  }
  EXPECT_THAT(ranks, testing::ElementsAre(0, 1));
  EXPECT_EQ(run_exported("app.cltrace").code, 0);
}

TEST_F(CudaRanksOnTestDriver, AGatheredValueIsFollowedToTheSendersUpload) {
  const Result result = launched({"catch", "-o", "t.zip"}, "gathered");
  EXPECT_THAT(result.err, HasSubstr("rank 1 of 2 failed first"));
  EXPECT_THAT(result.out,
              ContainsRegex("cause: a bug in the application.*The bad value is 5003.*"
                            "ncclAllGather delivered it from rank 0, at ranks.c:.*"
                            "The host sent that value, with cuMemcpyHtoD at ranks.c:[^\n]* on rank 0"))
      << result;
  EXPECT_EQ(clrepro({"info", "--json", "t.zip"}).number("/launches"), 1);
}

TEST_F(CudaRanksOnTestDriver, AReceivedValueIsFollowedToTheSendersKernel) {
  const Result result = launched({"catch", "--json"}, "sent");
  EXPECT_EQ(result.number("/before/rank"), 0) << result;
  EXPECT_EQ(result.field("/confidence"), "likely");
  EXPECT_EQ(result.number("/chain/0/sender"), 1);
  EXPECT_EQ(result.field("/chain/1/kernel"), "add");
  EXPECT_EQ(result.number("/chain/1/rank"), 1);
}

TEST_F(CudaRanksOnTestDriver, ASumIsNotTakenForTheHostsData) {
  EXPECT_THAT(
      launched({"catch"}, "summed").out,
      ContainsRegex(
          "most likely a bug in the application.*ncclAllReduce computed it from the data of all ranks"));
}

TEST_F(CudaRanksOnTestDriver, AHangIsPutDownToTheFirstCollectiveThatTheRanksDisagreeOn) {
  for (const auto& [scenario, words] :
       {std::pair("shorter", "rank 1 calls ncclAllReduce on 31 x int32 at ranks.c:"),
        {"skipped", "rank 1 has exited without it"}}) {
    const Result result = launched({"catch", "--json", "--timeout", "2"}, scenario);
    EXPECT_EQ(result.field("/findings/0/kind"), "collective-mismatch") << result;
    EXPECT_THAT(result.field("/cause"), testing::AllOf(HasSubstr("their 10th collective"), HasSubstr(words)));
  }
}

}  // namespace
}  // namespace clrepro::test

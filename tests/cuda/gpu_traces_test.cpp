// The traces of traces/cuda/ were recorded on an NVIDIA GPU. Those that are named after a program of
// tests/gpu/ have its PTX in place of its compiled module, so that the test driver can run them.
#include <gmock/gmock.h>

#include "model/cuda/uploads.h"
#include "model/editing/draft.h"
#include "tests/support/cuda_session.h"

namespace clrepro::test {
namespace {

class GpuTraces : public CudaTestDriver {
 protected:
  GpuTraces() { environment["PATH"] = source_file("tests/apps/cuda").string() + ":/usr/bin:/bin"; }

  Result on_trace(const std::string& name, std::vector<std::string> command) {
    command.push_back(source_file("traces/cuda/" + name + ".cltrace"));
    return clrepro(command);
  }
};

TEST_F(GpuTraces, ReplaysReadWhatTheGpuComputed) {
  for (const std::string name : {"graph", "graph_copy", "stored_pointers", "chained_copies", "wild"}) {
    const Result result = on_trace(name, {"replay", "--json"});
    EXPECT_EQ(result.field("/same_as_recorded"), "true") << result;
    EXPECT_GT(result.number("/reads/equal"), 0);
    EXPECT_EQ(result.number("/reads/equal"), result.number("/reads_checked"));
  }
}

TEST_F(GpuTraces, ReplaysFailAsTheGpuDid) {
  for (const std::string name : {"freed_pool", "two_mappings", "wait_in_capture"}) {
    const Result result = on_trace(name, {"replay", "--json"});
    EXPECT_EQ(result.field("/outcome/kind"), "api-error") << result;
    EXPECT_EQ(result.field("/same_as_recorded"), "true") << result;
  }
}

TEST_F(GpuTraces, ABadValueIsFoundInTheSecondOfTwoMappings) {
  const Result result = on_trace("two_mappings", {"explain", "--json"});
  EXPECT_EQ(result.number("/chain/0/element"), 1048571) << result;
  EXPECT_EQ(result.number("/chain/0/call"), 5);
  EXPECT_THAT(on_trace("two_mappings", {"minimize", "-o", "small.cltrace"}).out,
              testing::HasSubstr("the value 4000000000 at element 1,048,571 of argument 2"));
}

TEST_F(GpuTraces, TheHostsMistakesNeedNoReplay) {
  EXPECT_THAT(on_trace("pinned_source", {"explain", "--no-replay"}).out,
              testing::HasSubstr("the host changed the pinned source of cuMemcpyHtoDAsync (call 8)"));
  EXPECT_THAT(on_trace("wait_in_capture", {"explain", "--no-replay"}).out,
              testing::HasSubstr("cuStreamSynchronize (call 6) is made while a stream is being captured"));
}

TEST_F(GpuTraces, AResetFreesTheMemoryAndTheModuleIsLoadedAgain) {
  EXPECT_THAT(on_trace("device_reset", {"dump"}).out,
              testing::ContainsRegex("cuModuleLoadData.*cuMemFree.*cuMemAlloc.*cuModuleLoadData"));
}

// The small case of late_failure.py.
TEST_F(GpuTraces, ALaunchOfPyTorchHasItsTensorsAndItsLine) {
  EXPECT_THAT(on_trace("tensors", {"dump"}).out,
              testing::ContainsRegex("float32, 4,194,304.*int32, 512.*float32, 512.*late_failure.py:33"));
}

// Of `ranks.py bad`, without its modules' images and with zeros for its weights and gradients.
TEST_F(GpuTraces, ARankHasWhatNcclDeliveredAndNoneOfItsKernels) {
  const Result failed = on_trace("rank1", {"info", "--json"});
  EXPECT_EQ(failed.field("/rank") + " of " + failed.field("/ranks") + failed.field("/gaps"), "1 of 2[]");
  for (const std::string name : {"rank0", "rank1"})
    EXPECT_THAT(
        on_trace(name, {"dump"}).out,
        testing::AllOf(testing::ContainsRegex("ncclResult.name=.ncclAllGather[^\n]*sequence=15, count=32"),
                       testing::Not(testing::HasSubstr("ncclDevKernel"))));
  const Trace trace = load_trace(source_file("traces/cuda/rank1.cltrace"));
  const HostRange* const gathered = cuda::upload_of(*call_at(trace, position_of_call(trace, 677).value()));
  EXPECT_EQ(trace.store->read(gathered->contents).substr(56, 8), std::string("\xeb\3\0\0\0\0\0\0", 8));
}

}  // namespace
}  // namespace clrepro::test

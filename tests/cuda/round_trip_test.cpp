// Healthy CUDA programs: recorded, replayed, exported and compared.
#include <fmt/core.h>

#include "model/cuda/given_arrays.h"
#include "model/cuda/pages.h"
#include "tests/support/cuda_session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

class CudaRoundTrip : public CudaSession, public testing::WithParamInterface<const char*> {};

TEST_P(CudaRoundTrip, PrintsTheSameAndReplaysEveryRead) {
  const Result bare = run(program(GetParam()));
  ASSERT_EQ(bare.code, 0) << bare;
  const Result result = record(program(GetParam()));
  EXPECT_EQ(result.out, bare.out);
  EXPECT_THAT(result.err, HasSubstr("ok: nothing in CUDA failed"));
  EXPECT_THAT(recorded().metadata.gaps, testing::IsEmpty());
  const Result replayed = replay();
  ASSERT_EQ(replayed.code, 0) << replayed;
  EXPECT_GE(replayed.number("/reads_checked"), std::ranges::count(bare.out, '\n'));
  EXPECT_EQ(replayed.number("/reads/equal"), replayed.number("/reads_checked")) << replayed;
  EXPECT_EQ(run_exported("app.cltrace").code, 0);
}

INSTANTIATE_TEST_SUITE_P(, CudaRoundTrip,
                         testing::Values("basic", "packed_arguments", "chained_copies", "host_function",
                                         "mapped", "managed", "registered", "stored_pointers", "pitched",
                                         "virtual_memory", "graph", "looked_up", "healthy", "graph_copy",
                                         "upload_as_wait", "reset", "refused_free"),
                         [](const auto& info) { return std::string(info.param); });

TEST_F(CudaSession, RandomProgramsReadTheSameBytesInAReplay) {
  const char* const chosen = std::getenv("CLREPRO_TEST_SEEDS");
  const char* const first = std::getenv("CLREPRO_TEST_FIRST_SEED");
  const long skipped = first ? std::strtol(first, nullptr, 10) - 1 : 0;
  Runner runner;
  const long seeds = chosen ? std::strtol(chosen, nullptr, 10) : 60;
  const long in_one_process = on_gpu() ? 25 : 2;
  for (long done = 0; done < seeds; done += in_one_process) {
    const std::string seed = std::to_string(skipped + done + 1);
    SCOPED_TRACE(seed);
    const Result result =
        record({app("cuda_generated"), seed, std::to_string(std::min(in_one_process, seeds - done))});
    ASSERT_EQ(result.code, 0) << result;
    EXPECT_THAT(recorded().metadata.gaps, testing::IsEmpty());
    const clrepro::Run replayed = runner.run({.trace = path("app.cltrace")}, warm_options());
    EXPECT_GT(replayed.reads.checked, 4) << replayed.obstacle;
    EXPECT_EQ(replayed.reads.equal(), replayed.reads.checked) << replayed.reads.first_mismatch.value_or(0);
    if (const auto call = replayed.reads.first_mismatch) {
      const std::string calls = fmt::format("{}-{}", *call - std::min<std::uint64_t>(*call, 300), *call);
      std::cout << clrepro({"dump", "app.cltrace", "--calls", calls}).out;
    }
  }
}

TEST_F(CudaTestDriver, SeparatelyCompiledCodeIsRecordedAsLinkedForThisGpu) {
  record(program("separately_compiled"));
  const Result result = replay();
  EXPECT_EQ(result.number("/reads/equal"), 1) << result;
}

TEST_F(CudaSession, AnOptionThatChangesTheCodeOfPtxIsAGap) {
  EXPECT_THAT(record(program("limited_registers")).err, HasSubstr("PTX was compiled with options"));
}

TEST_F(CudaSession, ARefusedEndOfACaptureIsTheFailureButDoesNotReplay) {
  EXPECT_THAT(record(program("never_begun_capture")).err,
              HasSubstr("CUDA_ERROR_ILLEGAL_STATE, in cuStreamEndCapture"));
  EXPECT_THAT(replay().err, HasSubstr("the status of cuStreamEndCapture, but not its arguments"));
}

TEST_F(CudaSession, InfoAndDumpNameTheApiAndEachNodeOfAGraph) {
  record(program("graph"));
  const Result info = clrepro({"info", "--json", "app.cltrace"});
  EXPECT_EQ(info.field("/api"), "cuda");
  EXPECT_EQ(info.number("/launches"), 9);
  EXPECT_EQ(
      std::ranges::count(
          clrepro({"dump", "app.cltrace", "--kernel", "gather", "--function", "cuLaunchKernel"}).out, '\n'),
      3);
}

TEST_F(CudaSession, DiffSeesThroughAddressesToTheIndexThatDiffers) {
  for (const auto& [trace, scenario] :
       {std::pair("a.cltrace", "healthy"), {"b.cltrace", "healthy"}, {"c.cltrace", "wild"}})
    clrepro({"record", "-o", trace, "--", app("cuda_programs"), scenario});
  const Result same = clrepro({"diff", "a.cltrace", "b.cltrace"});
  EXPECT_EQ(same.code, 0) << same;
  EXPECT_THAT(clrepro({"diff", "a.cltrace", "c.cltrace"}).out, HasSubstr("0xfffffff0"));
}

TEST_F(CudaSession, AFunctionThatIsNotRecordedWorksAndIsAGap) {
  const Result result = record(program("shared_with_others"));
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.err, HasSubstr("cuIpcGetMemHandle is not recorded"));
  EXPECT_THAT(result.err, HasSubstr("a pool holds host or managed memory"));
}

TEST_F(CudaSession, MemoryThatAPoolHasGivenBackIsGoneInAReplayToo) {
  record(program("freed_pool"));
  const Result result = replay();
  EXPECT_EQ(result.field("/same_as_recorded"), "true") << result;
  EXPECT_EQ(result.field("/outcome/kernel"), "add");
}

TEST_F(CudaSession, AWaitOrAnAllocationDuringACaptureReplaysAndIsTheApplicationsBug) {
  for (const char* scenario : {"wait_in_capture", "allocation_in_capture"}) {
    const Result result = clrepro({"catch", "-o", "t.zip", "--", app("cuda_programs"), scenario});
    EXPECT_THAT(result.out,
                testing::ContainsRegex("a bug in the application: cu.* while a stream is being captured"));
    EXPECT_THAT(result.out, HasSubstr("As a trace and as repro.c, it reproduces the failure in 5 of 5"))
        << result;
  }
}

TEST_F(CudaTestDriver, APythonLineKeepsTheFramesOfPackagesThatTellSomething) {
  std::filesystem::create_directories(path("site-packages/torch"));
  write_file(path("site-packages/torch/ops.py"),
             "import ctypes\n"
             "def allocate(): ctypes.CDLL('libcuda.so.1').cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), "
             "ctypes.c_size_t(1 << 50))\n"
             "def call(): allocate()\n");
  write_file(path("site-packages/model.py"), "import torch.ops\ndef forward(): torch.ops.call()\n");
  write_file(path("train.py"), "import model\nmodel.forward()\nexit(1)\n");
  environment["PYTHONPATH"] = path("site-packages");
  record({"/usr/bin/python3", "train.py"}, {"--callers"});
  const Result info = clrepro({"info", "--json", "app.cltrace"});
  EXPECT_EQ(info.field("/outcome/caller/file"), "train.py") << info;
  EXPECT_EQ(info.field("/outcome/caller/stack/0/function"), "allocate");
  EXPECT_EQ(info.field("/outcome/caller/stack/1/file"), "model.py");
}

TEST_F(CudaTestDriver, APythonLineHasThePathOfTheModuleThatIsRunning) {
  std::filesystem::create_directories(path("site-packages/torch/nn/modules"));
  write_file(
      path("site-packages/torch/nn/modules/module.py"),
      "class Module:\n"
      "    def __init__(self, forward=None, **parts): self.__dict__.update(forward=forward, _modules=parts)\n"
      "    def _wrapped_call_impl(self, *args): return self.forward(*args)\n"
      "    __call__ = _wrapped_call_impl\n");
  write_file(path("train.py"),
             "import ctypes\n"
             "from torch.nn.modules.module import Module\n"
             "def allocate(size): ctypes.CDLL('libcuda.so.1').cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), "
             "ctypes.c_size_t(size))\n"
             "layers = [Module(allocate) for _ in range(3)]\n"
             "body = Module(lambda: [one(size) for one, size in zip(layers, (64, 64, 1 << 50))],\n"
             "              h=Module(**{str(i): one for i, one in enumerate(layers)}))\n"
             "Module(lambda: body(), transformer=body)()\n"
             "exit(1)\n");
  environment["PYTHONPATH"] = path("site-packages");
  record({"/usr/bin/python3", "train.py"}, {"--callers"});
  const Result info = clrepro({"info", "--json", "app.cltrace"});
  EXPECT_EQ(info.field("/outcome/caller/module"), "transformer.h.2") << info;
}

Call allocation(cuda::Row row, std::uint64_t id, std::uint64_t address, std::uint64_t size) {
  Call call = cuda::make_call(row, {{Role::size, Number{size}}});
  call.result = Host({.block = ObjectId{id}, .address = address});
  return call;
}

// NVIDIA's driver gives out such addresses after a reset.
TEST(CudaPages, ManagedMemoryAtAnAddressThatDeviceMemoryHasTooIsMappedByTheDriver) {
  constexpr std::uint64_t shared = 0x7f9be4000000;
  const std::array calls = {allocation(cuda::Row::MemAllocManaged, 5, shared, 4096),
                            allocation(cuda::Row::MemAllocManaged, 6, shared + (1 << 30), 4096),
                            allocation(cuda::Row::MemAlloc, 7, shared + cuda::device_page, 4096)};
  cuda::Reservations reservations;
  for (const Call& call : calls) reservations.see(call);
  cuda::Pages pages(reservations);
  EXPECT_EQ(pages.see(calls[0]).map.at(0).home, cuda::Home::pinned);
  EXPECT_EQ(pages.see(calls[1]).map.at(0).home, cuda::Home::ordinary);
}

TEST(CudaAddresses, AnAddressBeforeAHugeTensorIsKnownForAnOffsetThatOverflowed) {
  constexpr std::uint64_t begin = std::uint64_t{1} << 40;
  const Tensor gradient{begin, std::uint64_t{2'100'000} * 1024 * 2, 10, false, {2'100'000, 1024}, {1024, 1}};
  const std::vector<cuda::GivenArray> arrays = {{2, ObjectId{5}, {begin, gradient.end()}, gradient}};
  const std::int64_t narrowed = static_cast<std::int32_t>(std::int64_t{2'099'003} * 1024 + 7);
  EXPECT_EQ(wrapped_offset_text(cuda::as_wrapped_offset(arrays, begin + 2 * narrowed).value()),
            "4.3 GB before argument 2 (float16, 2,100,000 x 1,024), as if the offset of its element "
            "[2099003, 7] had overflowed 32 bits");
  EXPECT_FALSE(cuda::as_wrapped_offset(arrays, begin - 64));
}

// ctypes gives up that lock for the call, and a second thread could take it.
TEST_F(CudaTestDriver, APythonLineIsReadWithoutTheInterpretersLock) {
  write_file(path("größe.py"),
             "import ctypes, threading, time\n"
             "threading.Thread(target=time.sleep, args=(60,), daemon=True).start()\n"
             "def allocate():\n"
             "    yield ctypes.CDLL('libcuda.so.1').cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), "
             "ctypes.c_size_t(64))\n"
             "list(allocate())\n");
  record({"/usr/bin/python3", "größe.py"}, {"--callers"});
  EXPECT_THAT(clrepro({"inspect", "app.cltrace", "--call", "0"}).out,
              HasSubstr("allocate (größe.py:4), from <module> (größe.py:5)"));
}

TEST_F(CudaSession, DevicesAndDoctorKnowTheGpu) {
  EXPECT_THAT(clrepro({"devices"}).out, HasSubstr("cuda:0"));
  EXPECT_THAT(clrepro({"doctor"}).out, HasSubstr("ok   record and replay on cuda:0"));
}

TEST_F(CudaSession, AFlightRecorderKeepsTheEndAndTheMemoryBeforeIt) {
  record({app("cuda_programs"), "wild", "1000"}, {"--keep", "1M"});
  EXPECT_LT(recorded().metadata.totals.launches, 2000);
  const Result replayed = replay();
  EXPECT_EQ(replayed.field("/outcome/kernel"), "gather") << replayed;
  EXPECT_GT(replayed.number("/reads/equal"), 0);
  EXPECT_EQ(replayed.number("/reads/equal"), replayed.number("/reads_checked"));
}

TEST_F(CudaSession, APlayerServesTraceAfterTraceUntilAKernelDies) {
  for (const std::string scenario : {"graph", "managed", "wild"})
    clrepro({"record", "-o", scenario + ".cltrace", "--", app("cuda_programs"), scenario});
  Runner runner;
  const auto run = [&](const std::string& scenario) {
    return runner.run({.trace = path(scenario + ".cltrace")}, warm_options());
  };
  EXPECT_TRUE(run("graph").fresh);
  int new_players = 0;
  for (const char* scenario : {"graph", "managed", "managed", "graph"}) {
    const clrepro::Run again = run(scenario);
    new_players += again.fresh ? 1 : 0;
    EXPECT_EQ(again.outcome.kind(), OutcomeKind::ok) << again.obstacle;
    EXPECT_GT(again.reads.checked, 0);
    EXPECT_EQ(again.reads.mismatches, 0);
  }
  // A real driver may hold addresses that the other trace needs, and then a new player takes over.
  EXPECT_LE(new_players, on_gpu() ? 2 : 0);
  EXPECT_EQ(run("wild").outcome.signature.kernel, "gather");
  EXPECT_EQ(run("graph").outcome.kind(), OutcomeKind::ok);
}

TEST_F(CudaTestDriver, NoPlayerHoldsOnToAGpuThatServesOneProcess) {
  record(program("basic"));
  environment["CUDA_FAULT"] = "exclusive";
  Runner runner;
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(runner.run({.trace = path("app.cltrace")}, warm_options()).fresh);
}

// jemalloc has as many.
TEST_F(CudaTestDriver, ALibraryWithManyThreadLocalVariablesStillLoads) {
  write_file(path("pool.c"), "__thread char pool[3000]; char* own_pool(void) { return pool; }");
  ASSERT_EQ(run({"cc", "-shared", "-fPIC", "-ftls-model=initial-exec", "pool.c", "-o", "pool.so"}).code, 0);
  const Result result = record({"env", "LD_PRELOAD=./pool.so", app("cuda_programs"), "basic"});
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_EQ(recorded().metadata.totals.launches, 1);
}

TEST_F(CudaTestDriver, AProgramWithThreadSanitizerRunsWithoutTheLayerAndIsTold) {
  write_file(path("racy.c"),
             "#include <stdlib.h>\nvoid __tsan_init(void) {}\nint main(void) { return getenv(\"LD_AUDIT\") ? "
             "1 : 7; }");
  ASSERT_EQ(run({"cc", "-rdynamic", "racy.c", "-o", "racy"}).code, 0);
  const Result result = record({"./racy"});
  EXPECT_EQ(result.code, 7);
  EXPECT_THAT(result.err, HasSubstr("so no CUDA call is recorded"));
}

TEST_F(CudaTestDriver, MemoryThatNothingWroteIsNoMismatch) {
  record(program("unwritten"));
  EXPECT_EQ(replay().number("/reads/never_written"), 1);
}

TEST_F(CudaTestDriver, OneScriptWithBothApisGetsATraceForEach) {
  const Result result =
      record({"sh", "-c", "\"$0\" basic && \"$1\" pass", app("cuda_programs"), app("suite")});
  EXPECT_THAT(result.err, HasSubstr("another process wrote"));
  EXPECT_EQ(clrepro({"info", "--json", "app.cltrace"}).field("/api"), "cuda");
}

}  // namespace
}  // namespace clrepro::test

#include "round_trip.h"

namespace clrepro::test {
namespace {

using Scenario = std::pair<const char*, const char*>;
struct EveryPath : RoundTrip, testing::WithParamInterface<Scenario> {};

TEST_P(EveryPath, RecordsUnchangedAndReplaysWithoutMismatch) {
  expect_unchanged({app(GetParam().first), GetParam().second});
  EXPECT_THAT(recorded().metadata.gaps, testing::IsEmpty());
  expect_faithful();
}

std::vector<Scenario> all_scenarios() {
  std::vector<Scenario> all;
  for (const char* name :
       {"write_behind_read", "write_partly_behind_read", "write_behind_user_event", "unmap_behind_user_event",
        "polled_read", "maps", "pinned_staging", "host_pointer_written_in_place", "rectangles",
        "sub_buffers_and_fills", "images", "never_written", "coarse_svm", "fine_svm", "invalid_arguments"})
    all.emplace_back("data_paths", name);
  for (const char* name :
       {"woken_by_another_thread", "calls_in_callbacks", "read_revealed_by_callback", "out_of_order_queue",
        "many_threads", "calls_at_exit", "closed_descriptors", "forks"})
    all.emplace_back("orderings", name);
  for (const char* name : {"explicit_lengths", "compiled_and_linked", "command_buffer"})
    all.emplace_back("programs", name);
  return all;
}

INSTANTIATE_TEST_SUITE_P(, EveryPath, testing::ValuesIn(all_scenarios()),
                         [](const auto& info) { return info.param.second; });

TEST_F(RoundTrip, ThreadsReplayOnThreadsOfTheirOwn) {
  for (const char* name : {"many_threads", "woken_by_another_thread", "calls_in_callbacks"}) {
    ASSERT_EQ(record({app("orderings"), name}).code, 0);
    expect_faithful({"--threads", "--repeat", "4"});
  }
}

TEST_F(RoundTrip, GraphicsObjectsReplayAsPlainOnesWithTheirContentsAtAcquire) {
  environment["OCL_ICD_VENDORS"] = app("libsharing.so");
  expect_unchanged({app("programs"), "graphics_objects"});
  use(Driver::pocl);
  EXPECT_EQ(expect_faithful().number("/reads_checked"), 2);
}

TEST_F(RoundTrip, ImportedMemoryReplaysWithoutItsDescriptor) {
  environment["OCL_ICD_VENDORS"] = app("libsharing.so");
  expect_unchanged({app("programs"), "imported_memory"});
  use(Driver::pocl);
  expect_faithful();
}

TEST_F(RoundTrip, NamesWhatItLacksOfPlanarAndMipmappedImages) {
  environment["OCL_ICD_VENDORS"] = app("libsharing.so");
  expect_unchanged({app("programs"), "vendor_images"});
  const std::string warnings = expect_faithful().err;
  EXPECT_THAT(warnings, testing::HasSubstr("clCreateImage took host memory in a layout"));
  EXPECT_THAT(warnings, testing::HasSubstr("mip levels"));
}

TEST_F(RoundTrip, AnUnknownExtensionWorksAndIsNamed) {
  environment["OCL_ICD_VENDORS"] = app("libsharing.so");
  expect_unchanged({app("programs"), "unknown_extension"});
  use(Driver::pocl);
  EXPECT_THAT(clrepro({"info", "app.cltrace"}).out, testing::HasSubstr("clCreateBufferTEST"));
  EXPECT_THAT(expect_faithful().err, testing::HasSubstr("clCreateBufferTEST"));
}

TEST_F(RoundTrip, ANativeKernelIsNamedAndItsResultKept) {
  expect_unchanged({app("programs"), "native_kernel"});
  EXPECT_THAT(expect_faithful().err, testing::HasSubstr("native kernels"));
}

TEST_F(RoundTrip, GetsInUnderALoaderThatIgnoresLayers) {
  environment["IGNORE_LAYERS"] = "1";
  environment["OCL_ICD_FILENAMES"] = "libpocl.so.2";
  expect_unchanged({app("programs"), "command_buffer"});
  expect_faithful();
}

TEST_F(RoundTrip, NamesTheDriversLibraryThoughItsTableIsPatchedAndOnTheHeap) {
  environment["IGNORE_LAYERS"] = "1";
  environment["FAULT"] = "heap";
  environment["OCL_ICD_VENDORS"] = environment["OCL_ICD_FILENAMES"] = app("libfaulty.so");
  record({app("programs"), "command_buffer"});
  EXPECT_THAT(recorded().metadata.devices.at(0).library, testing::HasSubstr("libpocl"));
}

TEST_F(RoundTrip, VariablesAloneStartARecording) {
  environment["OPENCL_LAYERS"] = built_file("lib/clrepro/libclrepro-layer.so");
  environment["CLREPRO_OUTPUT"] = "app.cltrace";
  // The recorder holds standard error open until the trace is whole.
  ASSERT_EQ(run({"sh", "-c", "\"$0\" maps 2>&1 | cat", app("data_paths")}).code, 0);
  environment["OPENCL_LAYERS"] = std::nullopt;
  EXPECT_EQ(expect_faithful().field("/same_as_recorded"), "true");
}

}  // namespace
}  // namespace clrepro::test

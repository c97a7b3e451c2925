// The logs of traces/cuda/sanitizer/ are what compute-sanitizer of CUDA 13.0 printed on an H200.
#include <gmock/gmock.h>

#include "base/files.h"
#include "tests/support/session.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::test {
namespace {

std::string log_of(const std::string& name) {
  return read_file(source_file("traces/cuda/sanitizer/" + name + ".txt"));
}

Outcome fault_in(const std::string& name) {
  Outcome outcome{.signature = {.kind = OutcomeKind::api_error}};
  cuda::add_sanitizer_report(outcome, log_of(name));
  return outcome;
}

TEST(CudaSanitizerLogs, AWildReadHasItsInstructionAddressAndLine) {
  const Outcome fault = fault_in("memcheck-wild");
  EXPECT_EQ(fault.signature.text, "Invalid __global__ read of size 4 bytes");
  EXPECT_EQ(fault.signature.place, std::to_string(0x2c0));
  EXPECT_EQ(fault.fault_address, 0x7faf0cbffffc);
  EXPECT_EQ(to_string(fault.kernel_line.value_or(Caller())), "pipeline.cu:40");
  EXPECT_EQ(fault.checker_faults, 1);
}

TEST(CudaSanitizerLogs, FaultsThatWereNotPrintedAreCounted) {
  const Outcome fault = fault_in("memcheck-misaligned");
  EXPECT_EQ(fault.fault_address, 0x7f2828c40004);
  EXPECT_EQ(fault.checker_faults, 64);
}

TEST(CudaSanitizerLogs, AFaultInSharedMemoryIsReadToo) {
  const Outcome fault = fault_in("memcheck-shared");
  EXPECT_EQ(fault.signature.text, "Invalid __shared__ read of size 4 bytes");
  EXPECT_EQ(fault.fault_address, 0x400400);
}

TEST(CudaSanitizerLogs, ARaceHasBothItsAccesses) {
  EXPECT_THAT(
      cuda::summary_of(cuda::first_report(Sanitizer::racecheck, log_of("racecheck")).value_or("")),
      testing::ContainsRegex("^Race reported between Write access.*race.cu:3 and Read access.*race.cu:4"));
}

TEST(CudaSanitizerLogs, OnlyALogThatHasItsSummaryIsClean) {
  const std::string log = log_of("memcheck-clean");
  EXPECT_EQ(cuda::first_report(Sanitizer::memcheck, log), "");
  EXPECT_EQ(cuda::first_report(Sanitizer::memcheck, log.substr(0, log.find("ERROR"))), std::nullopt);
}

}  // namespace
}  // namespace clrepro::test

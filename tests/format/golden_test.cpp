// The promise of docs/format.md: a trace of each format version keeps its meaning.
#include <gtest/gtest.h>

#include <set>

#include "base/files.h"
#include "format/limits.h"
#include "format/reader.h"
#include "samples.h"
#include "tests/support/calls.h"
#include "tests/support/paths.h"

namespace clrepro::test {
namespace {

/// A call of each of the first `rows` functions, then steps of the other sorts.
Trace golden(std::size_t rows) {
  Trace trace{.metadata = sample_metadata()};
  std::uint64_t calls = 0;
  const auto add = [&](Call call) {
    call.index = calls++;
    trace.append(std::move(call));
  };
  for (const Function& row : functions(ApiName::opencl).first(rows))
    add(sample_call(row, 1, true, *trace.store));

  const ThreadId other{1};
  const Host data({ObjectId{9}, 8, 0x7f00, Extent::linear(300), trace.store->put(noise(1, 300))});
  Call wait = make_call(FunctionId::clFinish, {{"command_queue", Invalid{0xbad, true}}});
  wait.open = true;
  wait.status = -36;
  add(wait);
  trace.append(CallbackBegin{other, ObjectId{3}, -5, "a message"});
  trace.append(HostWrite{other, data});
  trace.append(CallbackEnd{other});
  trace.append(CallEnd{});
  trace.append(Readback{{}, 7, data, true});
  trace.append(Readback{{}, 8, Host({ObjectId{9}, 0, 0, Extent::linear(500), Blob{500, {{1, 2}}}}), false});
  Call last = make_call(FunctionId::clFlush, {});
  last.status.reset();
  add(last);
  trace.metadata.totals = count(trace);
  return trace;
}

TEST(GoldenTrace, OfVersion1MeansWhatItDid) {
  // For the next version: run this test with GOLDEN set to the new file's name.
  if (const char* fresh = std::getenv("GOLDEN")) save_trace(golden(functions(ApiName::opencl).size()), fresh);

  const auto path = source_file("traces/golden-v1.cltrace");
  const Trace read = read_through(path);
  const Trace expected = golden(read.metadata.totals.calls - 2);
  EXPECT_EQ(read_info(path).format_version, 1);
  EXPECT_TRUE(read.metadata == expected.metadata);
  ASSERT_EQ(read.steps.size(), expected.steps.size());
  for (std::size_t i = 0; i < read.steps.size(); ++i)
    EXPECT_TRUE(*read.steps[i] == *expected.steps[i]) << "step " << i;
  EXPECT_TRUE(data_of(read) == data_of(expected));

  std::set<Kind> kinds;
  // Only CUDA's rows have Kind::values.
  for (const Trace& trace : {read, read_through(source_file("traces/cuda/wild.cltrace"))})
    for (const Step& step : steps_of(trace))
      if (const auto* call = std::get_if<Call>(&step))
        for (const Param& param : call->row().params) kinds.insert(param.kind);
  EXPECT_EQ(kinds.size(), static_cast<std::size_t>(Kind::attached) + 1);
}

TEST(GoldenTrace, ExistsForEachVersion) {
  for (std::uint32_t version = 1; version <= current_format_version; ++version)
    EXPECT_EQ(read_info(source_file("traces/golden-v" + std::to_string(version) + ".cltrace")).format_version,
              version);
}

TEST(SampleTraces, AreWhole) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_file("traces")))
    if (entry.path().extension() == ".cltrace") {
      EXPECT_TRUE(read_info(entry.path()).complete) << entry.path();
    }
}

}  // namespace
}  // namespace clrepro::test

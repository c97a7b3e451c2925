// What must hold for any sequence of steps. Set RC_PARAMS, as in "seed=7 max_success=5000", to try others.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "base/files.h"
#include "format/reader.h"
#include "format/text.h"
#include "model/state/step_printer.h"
#include "samples.h"

namespace clrepro::test {
namespace {

[[maybe_unused]] const int seeded = ::setenv("RC_PARAMS", "seed=1 max_success=60", 0);

using Seeds = std::vector<std::uint64_t>;

/// Flushes as a recorder does, at moments when no call is open. Returns how many steps each size of file
/// holds.
std::map<std::uint64_t, std::size_t> write_in_frames(const Trace& trace, const std::filesystem::path& path) {
  Writer writer(path, trace.metadata);
  std::map<std::uint64_t, std::size_t> held{{writer.file_size(), 0}};
  int open = 0;
  for (std::size_t i = 0; i < trace.steps.size(); ++i) {
    const Step& step = *trace.steps[i];
    writer.write(step, *trace.store);
    const auto* call = std::get_if<Call>(&step);
    open += call && call->open ? 1 : std::holds_alternative<CallEnd>(step) ? -1 : 0;
    if (open != 0) continue;
    writer.flush();
    held[writer.file_size()] = i + 1;
  }
  writer.finish(trace.metadata);
  return held;
}

/// Reads `bytes`, which differ from the trace's file from `offset` on.
void expect_intact_beginning(const Trace& trace, const std::function<void(std::string&, std::size_t)>& harm) {
  const ScratchFolder folder;
  const auto path = folder.path() / "t";
  const auto held = write_in_frames(trace, path);
  std::string bytes = read_file(path);
  const auto offset = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes.size()));
  harm(bytes, offset);
  write_file(path, bytes);
  if (offset < held.begin()->first) {
    RC_ASSERT_THROWS_AS(read_through(path), Error);
    return;
  }
  Trace expected = trace;
  expected.steps.resize(std::prev(held.upper_bound(offset))->second);
  const Trace read = read_through(path);
  RC_ASSERT(steps_of(read) == steps_of(expected));
  RC_ASSERT(data_of(read) == data_of(expected));
  RC_ASSERT(read.metadata.outcome.kind() == OutcomeKind::cut_off);
  RC_ASSERT(read.metadata.totals == count(expected));
  RC_ASSERT(!read_info(path).complete);
}

RC_GTEST_PROP(AnyTrace, SurvivesWritingAndReading, (const Seeds& seeds)) {
  const Trace trace = sample_trace(seeds);
  const ScratchFolder folder;
  save_trace(trace, folder.path() / "t");
  std::string damage;
  const Trace read = read_through(folder.path() / "t", &damage);
  RC_ASSERT(damage == std::string());
  RC_ASSERT(steps_of(read) == steps_of(trace));
  RC_ASSERT(data_of(read) == data_of(trace));
  RC_ASSERT(read.metadata == trace.metadata);
}

RC_GTEST_PROP(AnyTrace, OpensWhereverItIsCut, (const Seeds& seeds)) {
  expect_intact_beginning(sample_trace(seeds), [](std::string& bytes, std::size_t at) { bytes.resize(at); });
}

RC_GTEST_PROP(AnyTrace, GivesNoWrongValueWhicheverBitFlips, (const Seeds& seeds, std::uint8_t bit)) {
  expect_intact_beginning(sample_trace(seeds), [&](std::string& bytes, std::size_t at) {
    bytes[at] ^= static_cast<char>(1 << bit % 8);
  });
}

RC_GTEST_PROP(AnyTrace, PrintsEachStepAsOneSafeLine, (const Seeds& seeds)) {
  StepPrinter printer({});
  for (const Step& step : steps_of(sample_trace(seeds))) {
    printer.see(step);
    const std::string line = printer.line(step);
    RC_ASSERT(!line.empty());
    RC_ASSERT(printable(line) == line);
  }
}

}  // namespace
}  // namespace clrepro::test

#include "report/export/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/failure.h"
#include "model/editing/dependencies.h"
#include "model/editing/from_source.h"
#include "model/opencl/missing_memory.h"
#include "report/export/literals.h"
#include "report/export/opencl/python.h"
#include "report/export/opencl/steps.h"

namespace clrepro {
namespace {

using c::Support;

/// What fits in the text of a ticket.
constexpr long short_program = 80;

std::string shell_command(const Metadata& metadata, bool threaded) {
  if (metadata.system.os == Os::windows) return "gcc repro.c -lOpenCL && a.exe";
  const std::uint64_t stack = metadata.application.stack_limit;
  const bool needs_limit = metadata.outcome.signature.symptom == Symptom::stack_overflow && stack != 0 &&
                           stack < (std::uint64_t{1} << 40);
  const std::uint64_t memory = metadata.application.memory_limit;
  return fmt::format("cc repro.c -lOpenCL{} && {}{}{}./a.out", threaded ? " -lpthread" : "",
                     memory != 0 ? fmt::format("ulimit -v {} && ", memory / 1024) : "",
                     needs_limit ? fmt::format("ulimit -s {} && ", stack / 1024) : "",
                     environment_prefix(metadata.application));
}

std::string opening_comment(const Metadata& metadata, const std::string& command) {
  const Outcome& outcome = metadata.outcome;
  std::string text = "/* " +
                     c::comment_text(outcome.failed() ? to_string(portable_part(outcome.signature))
                                                      : "The OpenCL calls of a recorded run") +
                     "\n";
  if (const Device* device = metadata.device())
    text += fmt::format("   Seen on {}\n", c::comment_text(to_string(*device)));
  if (metadata.system.os == Os::windows)
    text += fmt::format(
        "   in a {}-bit program. With MSVC: cl repro.c OpenCL.lib. On Linux: cc repro.c -lOpenCL -lpthread\n",
        metadata.application.pointer_bits);
  return text + fmt::format("   Run in this folder: {} */\n", c::comment_text(command));
}

std::string includes(const c::CFile& file) {
  const auto uses = [&](Support support) { return file.support.contains(support); };
  std::string text = "#include <CL/cl.h>\n";
  if (!file.expectations.empty()) text += "#include <math.h>\n";
  if (uses(Support::aligned) || uses(Support::rebase)) text += "#include <stdint.h>\n";
  text += "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
  if (uses(Support::together) || uses(Support::await)) text += "#include <time.h>\n";
  return text;
}

/// Source runs on any driver and can be read. A failure in loading or building a binary needs that binary.
Trace with_sources(const Trace& recorded) {
  std::unordered_set<ObjectId> stay_binary;
  for_each_call(recorded, [&](std::size_t, const Call& call) {
    if (call.status != 0 && call.row().trait != Trait::query)
      stay_binary.insert({call.result.id(), call.find(Role::program).id()});
  });
  Trace trace{recorded.metadata, {}, recorded.store};
  FromSource from_source(*trace.store, unused_id(recorded));
  std::map<ThreadId, std::vector<bool>> left_out;  // for each open call
  for (const auto& step : recorded.steps) {
    std::vector<bool>& open = left_out[thread_of(*step)];
    const auto* call = std::get_if<Call>(step.get());
    const bool stays =
        !call || (call->meaning() == Meaning::load_binary && stay_binary.contains(call->result.id()));
    auto calls = stays ? std::nullopt : from_source.rewrite(*call);
    if (call && call->open) open.push_back(calls && calls->empty());
    if (std::holds_alternative<CallEnd>(*step) && !open.empty()) {
      if (open.back()) calls.emplace();
      open.pop_back();
    }
    if (!calls) trace.steps.push_back(step);
    for (Call& replacement : calls.value_or(std::vector<Call>())) trace.append(std::move(replacement));
  }
  return trace;
}

/// A race is repeated as a whole, so it gets none.
std::vector<Loop> loops_to_write(const Trace& trace) {
  if (trace.metadata.reduction.threads) return {};
  std::vector<std::size_t> guilty;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.index == trace.metadata.outcome.call || call.index == trace.metadata.outcome.launch)
      guilty.push_back(position);
  });
  return find_loops(trace, guilty);
}

Reproducer assemble(c::CFile& file, const c::Lookahead& lookahead, bool threads) {
  const Metadata& metadata = file.trace.metadata;
  const bool hangs = metadata.outcome.kind() == OutcomeKind::hang;
  if (hangs) {
    file.support.insert(Support::timeout);
    file.defines.insert(fmt::format("#ifndef TIMEOUT\n#define TIMEOUT {}\n#endif", exported_timeout));
    file.prologue.add("alarm(TIMEOUT);");
  }
  const bool asserts = is_kernel_assertion(metadata.outcome);
  if (asserts) {
    file.support.insert(Support::assertions);
    file.prologue.add(R"(if (!freopen("printed.txt", "w", stdout)) return perror("printed.txt"), 2;)");
  }
  const c::Body steps = c::write_steps(file, lookahead, threads);
  c::Body main = file.prologue;
  main.add(steps);
  if (asserts) main.add("check_assertions();");
  main.add("return 0;");
  const std::string code = file.functions + "int main(void) " + main.braced();
  if (file.support.contains(Support::guards) || code.find("CHECK(") != std::string::npos)
    file.support.insert(Support::check);

  Reproducer reproducer{.threaded = file.support.contains(Support::together),
                        .files = file.files,
                        .left_out = {file.left_out.begin(), file.left_out.end()}};
  reproducer.command = shell_command(metadata, reproducer.threaded);
  std::string& text = reproducer.program = opening_comment(metadata, reproducer.command);
  text += "#define CL_TARGET_OPENCL_VERSION 300\n";
  for (const std::string& line : file.defines) text += line + "\n";
  text += includes(file) + "\n" + file.texts;
  for (const Support support : file.support) {
    if (support == Support::check && !hangs) text += "#define CHECK(status) check(status, __LINE__)\n";
    text += c::text_of(support);
    if (!file.style.terse) text += "\n";
  }
  for (const std::string& definition : file.expectations) text += definition + (file.style.terse ? "" : "\n");
  text += file.globals + (file.globals.empty() ? "" : "\n") + code;
  return reproducer;
}

}  // namespace

static Reproducer opencl_program(const Trace& recorded, ExportChoices choices) {
  const auto [checked, finite] = with_finite_read(opencl::with_stand_ins(recorded));
  const Trace unrolled = choices.binaries ? checked : with_sources(checked);
  std::vector<Loop> loops = loops_to_write(unrolled);
  const Trace trace = with_one_round(unrolled, loops);
  c::Lookahead lookahead(trace);
  lookahead.add_loops(trace, std::move(loops));
  lookahead.finite = finite;
  if (finite && lookahead.blocks.contains(finite->block)) ++lookahead.blocks[finite->block].mentions;
  if (!choices.zeros) lookahead.read_unwritten.clear();
  const bool threads = choices.threads && lookahead.overlaps;
  const bool acts_in_callback =
      std::ranges::any_of(lookahead.callbacks, [](const auto& entry) { return entry.second.acts; });
  c::Style style{.globals = threads || acts_in_callback || !lookahead.loops.empty() ||
                            trace.steps.size() > c::longest_function};
  // C warns of a variable that nothing reads, so a first draft finds out which are needed.
  std::unordered_set<ObjectId> needed;
  {
    c::CFile draft(trace, style);
    assemble(draft, lookahead, threads);
    needed = std::move(draft.mentioned);
  }
  style.needed = &needed;
  const auto write = [&] {
    c::CFile file(trace, style);
    return assemble(file, lookahead, threads);
  };
  Reproducer reproducer = write();
  if (const long lines = std::ranges::count(reproducer.program, '\n');
      lines > short_program && lines < 2 * short_program) {
    style.terse = true;
    Reproducer terse = write();
    if (std::ranges::count(terse.program, '\n') <= short_program) reproducer = std::move(terse);
  }
  return reproducer;
}

namespace opencl {
const ExportBackend& exporter() {
  static constexpr ExportBackend backend{opencl_program, "the OpenCL headers and loader", "-lOpenCL",
                                         python_program};
  return backend;
}
}  // namespace opencl

}  // namespace clrepro

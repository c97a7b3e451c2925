#include "capture/collection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "base/streams.h"
#include "base/system.h"
#include "base/text.h"
#include "capture/application.h"
#include "capture/naming.h"
#include "capture/ring.h"
#include "format/outputs.h"
#include "format/reader.h"
#include "format/writer.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

/// With a full scratch disk a recorder can make its entry, but not write the trace's name in it.
fs::path unannounced_trace(const Announced& recorder, const std::vector<Announced>& all,
                           const fs::path& output, fs::file_time_type began) {
  for (const fs::path& trace : {with_process_id(output, recorder.application), output})
    if (std::error_code missing; fs::last_write_time(trace, missing) >= began && !missing &&
                                 std::ranges::count(all, trace, &Announced::trace) == 0)
      return trace;
  return {};
}

/// So that nobody who reads the trace later takes its end for a frozen machine.
void note_loss_in_trace(const RecordedProcess& process) try {
  update_unfinished(process.trace, process.metadata);
} catch (const Error&) {
  return;  // the same full disk
}

RecordedProcess process_of(const Announced& recorder) {
  const Reader reader = Reader::unchecked(recorder.trace);
  RecordedProcess process{recorder.application, recorder.trace, reader.metadata(), recorder.running};
  if (reader.complete() || recorder.running) return process;
  process.loss = recorder.loss.empty() ? "clrepro-recorder has died" : recorder.loss;
  process.metadata = read_info(process.trace).metadata;
  process.metadata.gaps.push_back({"the recording stopped before the application did: " + process.loss,
                                   process.metadata.totals.calls, Gap::Kind::lost_recording});
  note_loss_in_trace(process);
  return process;
}

/// Of Linux or of Windows.
bool is_32_bit_program(const fs::path& file) try {
  const Descriptor opened = fs::is_regular_file(file) ? open_regular_file(file) : Descriptor();
  const std::string head = opened ? read_head(opened, 4096) : "";
  if (head.starts_with("\x7f\x45LF\1")) return true;
  constexpr std::size_t header_place = 0x3c;
  std::uint32_t header = 0;
  if (!head.starts_with("MZ") || head.size() < header_place + sizeof header) return false;
  std::memcpy(&header, head.data() + header_place, sizeof header);
  return header < head.size() && head.substr(header).starts_with(std::string_view("PE\0\0\x4c\1", 6));
} catch (const std::exception&) {
  return false;
}

std::string first_32_bit_program(const std::vector<std::string>& command) {
  for (const std::string& word : command)
    for (const fs::path& file : {fs::path(word), fs::path(word + ".exe"), find_program({word}).value_or("")})
      if (is_32_bit_program(file)) return word;
  return {};
}

}  // namespace

void collect_traces(const fs::path& session, const fs::path& output, fs::file_time_type began,
                    Recorded& recorded) {
  std::vector<Announced> recorders = announced_in(session);
  for (Announced& recorder : recorders) {
    if (recorder.is_blank) recorder.trace = unannounced_trace(recorder, recorders, output, began);
    if (recorder.is_blank && !recorder.running)
      recorder.loss = "its recorder could not write; see its warning, and whether a disk is full";
    try {
      if (!recorder.trace.empty()) recorded.processes.push_back(process_of(recorder));
      if (!recorder.trace.empty() || recorder.loss.empty()) continue;
    } catch (const Error& error) {
      if (recorder.loss.empty()) recorder.loss = error.what();
    }
    recorded.losses.push_back(
        fmt::format("the recording of process {} is lost: {}", recorder.application, recorder.loss));
  }
}

void rank_traces(Recorded& recorded, const fs::path& output) {
  auto& processes = recorded.processes;
  std::ranges::stable_sort(processes, std::greater(), [](const RecordedProcess& process) {
    const Metadata& metadata = process.metadata;
    const bool failed = metadata.outcome.failed();
    // A rank that has lost its peer hangs, or aborts in its own code, and ends later.
    const bool is_rank = failed && metadata.ranks != 0;
    const bool may_follow = is_rank && (metadata.outcome.kind() == OutcomeKind::hang ||
                                        metadata.outcome.site == Site::application);
    std::error_code missing;
    const auto end = is_rank ? fs::last_write_time(process.trace, missing) : fs::file_time_type();
    return std::tuple(failed, !may_follow, fs::file_time_type() - end,
                      metadata.outcome.kind() == OutcomeKind::cut_off && !process.running,
                      failed ? 0 : metadata.totals.launches, failed ? 0 : metadata.totals.calls);
  });
  const auto holder = std::ranges::find(processes, output, &RecordedProcess::trace);
  if (holder == processes.end() || holder == processes.begin() || holder->running || processes[0].running)
    return;
  // The numbered name may be that of an earlier run's trace, or of this process's own from before an exec.
  holder->trace = unused_name(output, std::to_string(holder->id));
  copy_permissions(output, processes[0].trace);
  fs::rename(output, holder->trace);
  fs::rename(std::exchange(processes[0].trace, output), output);
}

std::string why_no_shared_memory() {
  MirroredMemory::Name name{};
  if (void* const ring = Ring::memory.create(name)) {
    Ring::memory.abandon(ring);
    return "";
  }
  const int error = errno;
  return fmt::format("the system refuses the {} of shared memory that a recording needs ({}){}",
                     human_size(Ring::capacity), std::strerror(error),
                     on_windows || error == ENOMEM
                         ? ""
                         : "; raise kernel.shmmax, kernel.shmall or kernel.shmmni with sysctl");
}

std::string explain_no_trace(const RecordOptions& options, const Recorded& recorded) {
  if (!recorded.losses.empty()) return "no trace was written: " + recorded.losses.front();
  try {
    require_writable(output_of(options));
    require_scratch_space();
  } catch (const Error& error) {
    return fmt::format("no trace was found, perhaps for this: {}", error.what());
  }
  if (const std::string refusal = why_no_shared_memory(); !refusal.empty())
    return "no trace was written: " + refusal;
  if (options.dormant)
    return "no trace was written: the recording stayed dormant; `clrepro attach PID` begins it";
  if (const std::string program = first_32_bit_program(options.application); !program.empty() && !on_windows)
    return fmt::format(
        "no trace was written: {} is a 32-bit program, and on Linux clrepro records only 64-bit ones; use a "
        "64-bit build of it",
        program);
  if (!recorded.survivors.empty()) return "no trace has been written so far";
  return fmt::format(
      "no trace was written: {} made no OpenCL call{} that clrepro saw. It may not have got that far, have "
      "found no driver, {}. `clrepro doctor` tests this machine",
      options.application.at(0), on_windows ? "" : " or CUDA call", ways_past_the_layer());
}

}  // namespace clrepro

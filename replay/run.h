// How to run a trace, and what happened. Every command, the workers and the player share these types.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"
#include "format/json.h"
#include "format/metadata.h"
#include "source/parameters.h"
#include "tools/sanitizer_tool.h"

namespace clrepro {

struct Trace;

inline constexpr int exit_cannot_run = 125;

/// Polled while something runs; true ends it.
using Cancelled = std::function<bool()>;
inline bool never_cancelled() { return false; }

/// Asks for all the bytes of a buffer, an image or an allocation, once the commands so far have ended.
struct MemoryRequest {
  static constexpr std::uint64_t at_end = ~std::uint64_t{0};
  /// Of a CUDA allocation, in bytes. A framework may take most of the GPU as one.
  static constexpr std::uint64_t largest = std::uint64_t{4} << 30;

  std::uint64_t before_call = at_end;
  ObjectId object{};
  // To ask for only a part of a CUDA allocation.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;  ///< zero for all

  bool operator==(const MemoryRequest&) const = default;
};

/// The answer to a MemoryRequest, which has the bytes, or to RunOptions::hash_launches, which has the hash.
struct SeenMemory {
  std::uint64_t call = 0;
  ObjectId object{};
  std::uint64_t hash = 0;
  std::string bytes = {};

  bool operator==(const SeenMemory&) const = default;
};

/// As the name of a device: the same one with its optimizer off. A colon and that device's name may follow.
inline constexpr std::string_view unoptimized_device = "unoptimized";

/// Where a trace runs. It passes whole from a run to those that are made to explain or to shrink its failure.
struct RunPlace {
  std::string device;   ///< as on the command line; empty for the recorded or the nearest one
  Seconds timeout{60};  ///< without progress
  std::map<std::string, std::string> environment = {};  ///< more variables for the player

  /// The same, on another device.
  RunPlace on(const std::string& other) const {
    return {other == unoptimized_device ? other + ":" + device : other, timeout, environment};
  }
  bool operator==(const RunPlace&) const = default;
};

/// The launches that --check, --nan and --reference look at.
struct LaunchChoice {
  std::uint64_t first_call = 0;
  std::uint64_t last_call = UINT64_MAX;
  std::string kernel = {};  ///< empty for all

  bool has(std::uint64_t call, std::string_view name) const {
    return first_call <= call && call <= last_call && (kernel.empty() || kernel == name);
  }
  bool operator==(const LaunchChoice&) const = default;
};

/// A place, and the experiment to make there. Nothing here names a file of the trace, so the same options
/// hold on another machine.
struct RunOptions {
  static constexpr std::uint64_t all_calls = ~std::uint64_t{0};

  RunPlace place;
  std::string reference;  ///< a device whose results count as right; a difference is a wrong-result
  Seconds time_limit{};   ///< of the whole run, which is then cut-off; zero for none
  bool threads = false;
  bool guard = false;
  bool check = false;  ///< a finding against the application is a failure

  bool gdb = false;          ///< the user watches the run, so its outcome is cut-off
  bool show_output = false;  ///< pass on what the driver and the kernels print, to standard error
  /// Use the player of the last such run if that run left it healthy. It saves the driver's start-up, but the
  /// process is no longer pristine, so confirm a failure without it.
  bool warm = false;
  bool keep_context = false;  ///< a warm player keeps its first context, and what the driver loaded for it
  bool verify = false;        ///< compare what is read back with the trace's Readback steps
  bool strict = false;        ///< with `verify`, a difference is a wrong-result
  bool finish_each = false;   ///< finish after each launch, so that Outcome::launch names the guilty one
  std::uint8_t fill = 0;      ///< what never-written buffers and host memory hold

  // A worker does these around the replay.
  bool build_ahead = false;   ///< first build the programs in a long-lived player, into the driver's cache
  std::uint64_t observe = 0;  ///< how many of the last calls to return in Run::observed

  bool nan = false;            ///< a launch that makes a NaN or an infinity is a failure
  bool hash_launches = false;  ///< after each launch, hash the memory that it reaches
  std::vector<MemoryRequest> memory = {};
  std::optional<std::uint64_t> break_at = {};  ///< with `gdb`, the call to stop before
  Sanitizer sanitizer = Sanitizer::none;       ///< that the player runs under
  bool unoptimized = false;                    ///< the driver compiles without its optimizer

  LaunchChoice launches = {};
  std::string access_plan = {};  ///< for the player, from its backend's `check_accesses`

  bool operator==(const RunOptions&) const = default;
};

/// Moves the `unoptimized_device` in front of the device's name into the flag.
RunOptions with_plain_device(RunOptions options);

/// `options`, with the threads and the checks without which this trace's failure does not show.
RunOptions with_recorded_needs(RunOptions options, const Metadata& recorded);

/// What a run reads and writes on this machine.
struct RunFiles {
  std::filesystem::path trace;
  std::vector<std::filesystem::path> data = {};  ///< traces that hold chunks which `trace` leaves out
  /// Where to write the trace again with this run's statuses, query answers and Readback steps, all kept.
  std::filesystem::path observed = {};
  /// A file that names each launch, on disk before the driver sees the launch.
  std::filesystem::path sync_log = {};

  bool operator==(const RunFiles&) const = default;
};

/// How what a run read back compares with the trace's Readback steps.
struct ReadChecks {
  std::uint64_t checked = 0;
  std::uint64_t never_written = 0;
  std::uint64_t rounded = 0;
  std::uint64_t mismatches = 0;
  std::uint64_t unstable = 0;  ///< the mismatches that differ from one replay to the next too
  std::optional<std::uint64_t> first_mismatch;  ///< the call that read it

  std::uint64_t equal() const { return checked - never_written - rounded - mismatches; }
  bool operator==(const ReadChecks&) const = default;
};

/// "reads_checked", "mismatches", "first_mismatch", and "reads" with a count of each sort.
Json fields_of(const ReadChecks& reads);
/// "12 equal, 1 never written".
std::string sorts_of(const ReadChecks& reads);

/// A read that did not give what the trace has.
struct ChangedRead {
  std::uint64_t call = 0;
  std::string sentence;  ///< on its first difference
  ElementType element;
  /// The first piece that differs, and where it begins. Both are empty where the trace has only a hash.
  std::uint64_t offset = 0;
  std::string expected;
  std::string seen;

  bool operator==(const ChangedRead&) const = default;
};

struct Run {
  Outcome outcome;
  Device device;
  /// Why the trace cannot run on this device, if it cannot. The outcome is then cut-off.
  std::string obstacle;
  int exit_code = exit_cannot_run;       ///< that goes with the obstacle
  std::vector<std::string> adaptations;  ///< a sentence for each change made for this device
  ReadChecks reads;
  std::string output;   ///< the end of what the player printed
  bool fresh = true;    ///< the player had run nothing before
  bool frozen = false;  ///< the run took its machine down
  Seconds seconds{};
  Seconds longest_wait{};  ///< between two signs of progress
  std::string observed;  ///< a trace file of the calls that RunOptions::observe asks for, with all they read

  std::vector<std::string> unchecked;   ///< sentences on what the checks that were asked for did not cover
  bool skipped_launches = false;        ///< among that are the bounds or the results of some launch
  std::vector<std::string> suspicions;  ///< sentences on what the checks found, and cannot prove to be a bug
  std::vector<std::string> limits;      ///< sentences on checks that by design look only at a part

  // A worker does not pass these on.
  std::vector<ChangedRead> changed_reads;  ///< the first few
  std::vector<SeenMemory> memory;
  std::size_t kernels_checked = 0;  ///< on the device, for bad accesses
  std::size_t kernels_unchecked = 0;
  std::vector<std::string> access_logs;  ///< the player's answers to the plan

  /// Whether every check that was asked for ran to its end, or until it found a failure.
  bool is_complete() const { return unchecked.empty() && outcome.kind() != OutcomeKind::cut_off; }

  bool operator==(const Run&) const = default;
};

/// Replays a trace on this machine with the options that it is given.
using RunWith = std::function<Run(const RunOptions&)>;

/// The memory that the run was asked for before that call. The run must outlive it.
std::function<std::optional<std::string>(ObjectId)> memory_before(const Run& run, std::uint64_t call);

/// Replays a trace that was made from that one. Any thread may call it. With RunOptions::observe, it returns
/// all calls.
using RunVariant = std::function<Run(const Trace&, const RunOptions&)>;

struct ListedDevice {
  std::string index;  ///< "platform:device", or the name that makes a driver offer its hidden CPU device
  Device device;

  bool operator==(const ListedDevice&) const = default;
};

}  // namespace clrepro

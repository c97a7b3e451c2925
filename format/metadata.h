// What a trace says besides its steps: where it was recorded, what it lacks, how large it is, how it ended.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "format/api/token.h"
#include "format/gap.h"
#include "format/outcome.h"
#include "format/suite.h"

namespace clrepro {

enum class Os : std::uint8_t { gnu_linux, windows };

struct System {
  std::string distribution;
  std::string kernel;  ///< name, release and architecture; of Windows, its build
  std::string kernel_command_line;
  std::string cpu;
  std::vector<std::string> gpus;  ///< PCI ids and kernel drivers
  Os os = Os::gnu_linux;
  std::string display_timeout = {};  ///< after which Windows resets a busy GPU
  bool operator==(const System&) const = default;
};

struct Application {
  std::string name;                                ///< of the program, without its folder or arguments
  std::map<std::string, std::string> environment;  ///< only what format/environment.h allows
  std::uint64_t stack_limit = 0;                   ///< the soft limit, as getrlimit gives it; zero if unknown
  std::uint64_t memory_limit = 0;  ///< of its address space, as `ulimit -v` sets it; zero for none
  unsigned pointer_bits = 64;

  bool operator==(const Application&) const = default;
};

/// A root device, or with `device` zero a platform alone. Their ids are valid throughout the trace, whether
/// or not a call returned them.
struct Device {
  ObjectId platform{};
  ObjectId device{};
  std::string platform_name;
  std::string platform_version;
  std::string name;
  std::string vendor;
  std::string version;
  std::string driver_version;
  std::string library;  ///< the driver's path
  std::string extensions;
  std::string limits;  ///< a decimal number for each Limit, with spaces between

  std::uint64_t type = 0;  ///< OpenCL's bits: 2 for a CPU, 4 for a GPU
  bool used = false;       ///< a context was made on it
  bool is_cpu() const { return (type & 2) != 0; }
  bool operator==(const Device&) const = default;
};

enum class Limit : std::uint8_t { allocation, global_memory, local_memory, constant_buffer, group_size };
/// In bytes or work-items; zero if the trace does not say.
std::uint64_t limit_of(const Device& device, Limit limit);

/// A device's texts in the order of its members, and back.
std::vector<std::string> texts_of(const Device& device);
Device device_from(std::vector<std::string> texts, std::uint64_t type);

/// Whether two descriptions are of one device under one build of its driver.
bool same_driver(const Device& first, const Device& second);
/// Whether the drivers of two platforms share no compiler back end, and so are two witnesses and not one.
bool are_independent(std::string_view first_platform, std::string_view second_platform);
/// "name (platform, driver version)".
std::string to_string(const Device& device);

struct Totals {
  std::uint64_t calls = 0;
  std::uint64_t launches = 0;
  std::uint64_t source_bytes = 0;  ///< kernel source and headers, those behind binaries included
  std::uint64_t data_bytes = 0;    ///< host memory given to the driver, before deduplication
  bool operator==(const Totals&) const = default;
};

/// A call that returned an error.
struct FailedCall {
  std::uint64_t call = 0;
  std::string function;
  std::int32_t status = 0;
  bool operator==(const FailedCall&) const = default;
};

/// The size of the best trace at one moment of a minimization.
struct Milestone {
  double seconds = 0;
  std::string pass;
  Totals totals;
  bool operator==(const Milestone&) const = default;
};

/// How many runs there were, and how many of them showed a failure.
struct Rate {
  std::uint32_t runs = 0;
  std::uint32_t failures = 0;

  static Rate of_one(bool failed) { return {1, failed ? 1U : 0U}; }
  bool steady() const { return failures == runs; }
  double share() const { return runs == 0 ? 0 : static_cast<double>(failures) / runs; }
  Rate& operator+=(Rate more) {
    runs += more.runs;
    failures += more.failures;
    return *this;
  }
  bool operator==(const Rate&) const = default;
};

/// How the minimizer made this trace, and what a replay needs to see its failure.
struct Reduction {
  std::vector<Milestone> history;   ///< the original first; empty if the trace was not minimized
  std::vector<std::string> checks;  ///< sentences on the validity checks that held, or could not run
  Rate rate;                        ///< of the result
  bool threads = false;             ///< it fails only under --threads
  bool anonymized = false;
  std::string original_code = {};  ///< of the guilty kernels before minimizing, as `guilty_code` gives it
  bool operator==(const Reduction&) const = default;
};

/// Of this program.
std::string_view tool_version();

struct CallRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  bool operator==(const CallRange&) const = default;
};

struct Metadata {
  std::string tool_version;
  System system;
  Application application;
  std::vector<Device> devices;
  std::vector<Gap> gaps;
  std::vector<FailedCall> errors;  ///< the last few, whether or not the application minded
  Reduction reduction;
  Totals totals;                          ///< counted by the Writer
  Outcome outcome;                        ///< cut-off until the recording has a verdict
  std::vector<CallSite> call_sites = {};  ///< of a recording with --callers
  Suite suite = {};                       ///< of a recording; a smaller trace and a ticket have none
  ApiName api = default_api;
  /// The CUDA libraries and frameworks that the application had loaded, as "libcudnn.so.9.1.0" or
  /// "torch 2.4.0".
  std::vector<std::string> libraries = {};
  /// The calls by which checkpoints bring back memory, in their order. Their data is what the device held,
  /// and need not have come from the host. An edited trace has none.
  std::vector<CallRange> restores = {};
  int exit_code = 0;  ///< of the recorded process, if it exited
  std::uint32_t rank = 0;
  std::uint32_t ranks = 0;  ///< zero unless a launcher, such as torchrun, started it as one of several

  /// Where the application made a call with this `site`; empty if the trace does not say.
  CallSite call_site(std::uint32_t site) const {
    return site != 0 && site <= call_sites.size() ? call_sites[site - 1] : CallSite();
  }
  bool is_restore(std::uint64_t call) const;
  bool has_gap(Gap::Kind kind) const { return std::ranges::count(gaps, kind, &Gap::kind) != 0; }
  /// The device that the trace is about: the last one used.
  const Device* device() const;
  bool operator==(const Metadata&) const = default;
};

/// Makes `seen` the device that the trace is about, for an outcome that was seen there.
void move_to(Metadata& metadata, Device seen);

}  // namespace clrepro

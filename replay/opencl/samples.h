// Runs a few work-groups of each kernel on Oclgrind, with the memory that a real device had before the
// kernel's last launch. That takes the same short time whatever the size of the trace and of its launches.
#pragma once

#include "model/editing/isolated_launch.h"
#include "replay/opencl/simulation.h"

namespace clrepro::opencl {

/// Whether it has so few work-items that Oclgrind can be expected to run all of them in seconds.
bool suits_simulator(const Trace& trace);

class Samples {
 public:
  static constexpr std::string_view limit =
      "races, barriers and uninitialised variables were checked in a few work-groups of each kernel's last "
      "launch";

  /// It has none unless `is_wanted`. The trace's calls must have the numbers that a player sees.
  Samples(const Trace& trace, const LaunchChoice& choice, bool is_wanted);

  std::vector<MemoryRequest> requests() const;

  /// Each launch alone, by its call. `snapshots` has made the requests.
  std::map<std::uint64_t, Trace> launches(const Run& snapshots) const;

  struct Result {
    std::vector<Finding> findings;
    std::vector<std::string> unchecked;
  };
  /// `snapshots` has made the requests. The last launch goes first, and a proven finding ends it. The time
  /// limit is for all together.
  Result simulate(const std::filesystem::path& oclgrind, const SimulationOptions& options,
                  const Run& snapshots, const RunVariant& run) const;

 private:
  struct Sample {
    std::uint64_t call = 0;
    std::string kernel;
    std::unique_ptr<IsolatedLaunch> launch;
  };
  std::vector<Sample> samples_;
  std::vector<std::string> left_out_;  ///< the names of kernels
};

}  // namespace clrepro::opencl

// Makes launches with their accesses watched, and tells the runner of the bad ones.
#pragma once

#include "replay/cuda/access_plan.h"
#include "replay/cuda/player/gpu.h"
#include "replay/cuda/player/sanitizer_api.h"
#include "replay/cuda/player/zones.h"

namespace clrepro::cuda {

class AccessWatcher {
 public:
  /// Before the driver is started. Throws Obstacle.
  explicit AccessWatcher(const RunOptions& options);

  /// Once the GPU has a context. Throws Obstacle.
  void start(const Driver& driver, const Gpu& gpu);
  /// Gives back its device memory. Throws DriverError.
  void release() const;
  /// For each step of the trace, before it is played.
  void see(const Step& step);

  struct Launch {
    const State& state;
    const Call& call;
    CUmodule module;
    CUfunction function;
    const Pages& pages;
    const ReadAddress& read;
    std::function<CUresult()> enqueue;
  };
  /// The state must know the launch's kernel. Returns whether the replay can end, since an access is proven
  /// to be bad or no more launches are asked for. Throws DriverError.
  bool run(const Launch& launch);

 private:
  /// Device memory for the checks. Throws Obstacle.
  CUdeviceptr allocate(std::size_t bytes) const;
  bool is_library(const Launch& launch, const Kernel& kernel) const;
  bool finds_freed(const Call& launch) const;
  bool is_worth_a_race_check(const Launch& launch, const Kernel& kernel);
  /// Patches the launch's module when it is first seen. False if that fails.
  bool patch_once(const Launch& launch);
  /// For a launch that the patches cannot watch.
  void run_unwatched(const Launch& launch, AccessLog& log);
  // The plan chooses one of these three ways to run a launch.
  bool check(const Launch& launch, const Kernel& kernel);
  void list_touched(const Launch& launch, const Kernel& kernel);
  void stop_wild_access(const Launch& launch, const Kernel& kernel);
  /// Nothing if the driver refuses the launch.
  std::optional<patches::Watch> run_watched(const Launch& launch, std::vector<patches::Zone>& zones) const;
  std::vector<BadAccess> with_lines(std::vector<SeenBadAccess> seen, const patches::Watch& watch,
                                    const Launch& launch, const Kernel& kernel) const;

  const AccessPlan plan_;
  const LaunchChoice choice_;
  SanitizerApi& api_ = SanitizerApi::of_this_process(plan_.library);
  const Driver* driver_ = nullptr;
  CUdeviceptr watch_ = 0;                ///< with the shadow and then the zones behind it
  std::map<CUmodule, bool> is_patched_;  ///< of those that have been tried
  MemoryHistory history_;
  std::map<std::tuple<ObjectId, Triple, std::uint64_t>, unsigned>
      race_checks_;  ///< by kernel, block and shared bytes
  std::set<ObjectId> told_kernels_;
  std::map<std::pair<ObjectId, BadAccess::Problem>, unsigned> told_doubts_;  ///< how many, for each kernel
  bool is_in_graph_ = false;
  bool has_run_graph_ = false;
  bool has_run_compiled_kernel_ = false;  ///< of torch.compile
};

}  // namespace clrepro::cuda

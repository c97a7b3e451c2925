#include "replay/backend.h"

#include <fmt/core.h>

#include "replay/cuda/access_check.h"
#include "replay/cuda/kernel_check.h"
#include "replay/cuda/launch_comparison.h"
#include "replay/device_name.h"
#include "replay/protocol.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro {
namespace {

constexpr const char* cuda_player = "clrepro-cuda-player";

class CudaPlayers : public PlayerBackend {
 public:
  bool is_built() const override { return find_shipped_file(cuda_player).has_value(); }

  RunOptions resolved(RunOptions options) const override {
    if (!options.reference.empty() && options.reference != unoptimized_device)
      throw Error("CUDA has one driver, so the only reference is --reference unoptimized");
    return with_plain_device(std::move(options));
  }

  void add_needs(const RunOptions& options, Needs& needs) const override {
    if (const auto library = options.access_plan.empty() ? std::nullopt : cuda::find_sanitizer_api())
      needs.libraries.push_back(*library);
  }

  std::optional<AccessReport> check_accesses(const Trace& trace, const AccessQuestion& question,
                                             const RunOptions& options, const RunWith& run) const override {
    // The player counts the calls of its file afresh.
    AccessQuestion renumbered = question;
    renumbered.launches.clear();
    std::uint64_t calls = 0;
    for_each_call(trace, [&](std::size_t, const Call& call) {
      if (question.launches.contains(call.index)) renumbered.launches.insert(calls);
      ++calls;
    });
    return cuda::check_accesses(renumbered, options, run);
  }

  bool sets_guards_last() const override { return true; }

  void check_kernels(const Trace& trace, const RunOptions& options, const RunWith& run,
                     const RunVariant& run_variant, Run& result) const override {
    cuda::check_kernels(trace, options, run, run_variant, result);
  }

  bool compares_launches() const override { return true; }
  Run compare_launches(const Trace& trace, const RunOptions& options, const RunWith& run,
                       const RunVariant& run_variant) const override {
    return cuda::compare_with_unoptimized(trace, options, run, run_variant);
  }

  Launch player(const RunOptions& options, const Metadata&, const std::filesystem::path&) const override {
    require_linux("CUDA", exit_cannot_run);
    if (!is_built())
      throw Error("this build of clrepro cannot replay CUDA; build it where there are CUDA headers",
                  exit_cannot_run);
    if (is_driver_path(options.place.device))
      throw Error("a CUDA trace runs on the installed driver; name a GPU, as in --device cuda:0");
    return cuda::under_sanitizer({.argv = {shipped_file(cuda_player).string()}}, options.sanitizer);
  }

  std::string_view preloading_argument() const override { return load_driver_first; }

  void read_output(const RunOptions& options, Run& run) const override {
    cuda::add_assertion(run.outcome, run.output);
    if (options.sanitizer == Sanitizer::memcheck) cuda::add_sanitizer_report(run.outcome, run.output);
    cuda::add_stopped_access(run);
  }
};

}  // namespace

const PlayerBackend& cuda_players() {
  static const CudaPlayers players;
  return players;
}

}  // namespace clrepro

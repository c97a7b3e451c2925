// What the runner must ask an API about its player.
#pragma once

#include "base/process.h"
#include "format/trace.h"
#include "replay/accesses.h"
#include "replay/run.h"
#include "tools/sandbox.h"

namespace clrepro {

class PlayerBackend {
 public:
  virtual ~PlayerBackend() = default;

  /// Whether this build of clrepro has the API's layer and player.
  virtual bool is_built() const { return true; }
  /// With the names of devices as the player knows them. Throws Error for an experiment that it cannot make.
  virtual RunOptions resolved(RunOptions options) const = 0;
  /// The player's command line, and the variables that choose its driver. `scratch` is its own folder.
  virtual Launch player(const RunOptions& options, const Metadata& recorded,
                        const std::filesystem::path& scratch) const = 0;
  /// Makes a player load its driver before its first job; empty if that saves no time.
  virtual std::string_view preloading_argument() const { return ""; }
  /// Adds the files that a tool inside the player writes to.
  virtual void add_needs(const RunOptions& /*options*/, Needs& /*needs*/) const {}
  /// Takes what the driver and its tools have printed into the run's outcome.
  virtual void read_output(const RunOptions& /*options*/, Run& /*run*/) const {}
  /// Nothing if the API has no way to answer. `run` replays the trace, at the place that the options give.
  virtual std::optional<AccessReport> check_accesses(const Trace& /*trace*/,
                                                     const AccessQuestion& /*question*/,
                                                     const RunOptions& /*options*/,
                                                     const RunWith& /*run*/) const {
    return std::nullopt;
  }
  /// Whether `check_kernels` sets the guards itself, and so must follow a replay that has failed too.
  virtual bool sets_guards_last() const { return false; }
  /// The last part of --check, for a trace that has passed the others.
  virtual void check_kernels(const Trace& /*trace*/, const RunOptions& /*options*/, const RunWith& /*run*/,
                             const RunVariant& /*run_variant*/, Run& /*result*/) const {}
  /// Whether `compare_launches` stands for a comparison of what the trace reads back on two devices.
  virtual bool compares_launches() const { return false; }
  /// For RunOptions::reference.
  virtual Run compare_launches(const Trace& /*trace*/, const RunOptions& /*options*/, const RunWith& /*run*/,
                               const RunVariant& /*run_variant*/) const {
    return {};
  }
  /// The names of the installed drivers that the user's environment hides.
  virtual std::vector<std::string> hidden_drivers() const { return {}; }
};

const PlayerBackend& player_backend(ApiName api);

}  // namespace clrepro

// Changes calls that another driver would refuse, where their meaning can be kept.
#pragma once

#include <set>

#include "format/call.h"
#include "model/state/objects.h"
#include "replay/opencl/player/driver.h"
#include "replay/player_support.h"

namespace clrepro {

class Adaptation {
 public:
  Adaptation(const Driver& driver, const LocalDevice& device, const Metadata& recorded,
             const std::map<ObjectId, const LocalDevice*>& bound);
  Adaptation(const Adaptation&) = delete;
  Adaptation& operator=(const Adaptation&) = delete;
  ~Adaptation();

  /// Whether the driver is not the recorded one.
  bool needed() const { return needed_; }
  /// Returns false for a call to leave out. Throws Obstacle.
  bool adapt(Call& call);
  /// Gives a launch that leaves its work-group size to the driver one such as other drivers pick. In groups
  /// of one work-item, no barrier diverges and local memory has no races and few overruns.
  void choose_group_size(Call& launch, const Kernel& kernel, cl_kernel handle);
  /// False for an option of another vendor.
  bool takes_option(const std::string& option);
  /// Throws Obstacle if a build failed for want of an extension that the recorded device had.
  void check_build_log(std::string_view log) const;
  /// In bytes, for sub-buffers.
  std::uint64_t alignment() const { return alignment_; }
  /// Tells the runner, once.
  void note(const std::string& change);

 private:
  void replace_function(Call& call);
  void adapt_devices(Call& call);
  void adapt_queue(Call& call);
  void check_limits(const Call& call);
  void check_image(const Call& call);
  template <class T>
  T limit(cl_device_info key) const;

  const Driver& driver_;
  const LocalDevice& device_;
  const Device recorded_;
  const std::map<ObjectId, const LocalDevice*>& bound_;
  const bool needed_;
  const std::uint64_t alignment_;
  const std::uint64_t largest_group_;
  std::vector<bool> offered_;     ///< by function
  cl_context context_ = nullptr;  ///< to ask for image formats
  std::set<std::string> noted_;
};

}  // namespace clrepro

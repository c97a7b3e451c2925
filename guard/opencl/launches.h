// Runs launches under watch, and looks at each once it has ended.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>

#include "guard/asserts.h"
#include "guard/opencl/guarded_copy.h"

namespace clrepro::guard {

class Launches {
 public:
  Launches(const cl_icd_dispatch& cl, const Options& options, Objects& objects)
      : cl_(cl), options_(options), objects_(objects) {}

  bool watching() const { return options_.zones || asserts_are_watched(); }

  /// `enqueue` adds the kernel's own command to the chain. `event` is as in the API.
  cl_int launch(FunctionId function, Chain chain, cl_kernel kernel,
                const std::function<cl_int(Chain&)>& enqueue, bool may_wait, cl_event* event);
  /// Reports on the launches that have ended since they returned.
  void collect();

 private:
  struct Launch {
    FunctionId function{};
    Chain chain;
    std::string kernel;
    std::uint64_t call = 0;
    std::vector<GuardedCopy> copies;
    std::size_t bytes = 0;
    std::unique_ptr<Listener> listener;
  };

  void leave_unfinished(Launch launch);
  /// Once for each kernel.
  void warn_unguarded(const std::string& kernel, const char* reason);
  void add_copies(Launch& launch, cl_kernel kernel);
  cl_int status_of(const Launch& launch) const;
  bool wait_for(const Launch& launch) const;
  void report(const Launch& launch) const;

  const cl_icd_dispatch& cl_;
  const Options& options_;
  Objects& objects_;
  std::mutex mutex_;
  std::list<Launch> unfinished_;
  std::set<std::string> unguarded_;
  std::atomic<std::size_t> unfinished_bytes_ = 0;
};

}  // namespace clrepro::guard

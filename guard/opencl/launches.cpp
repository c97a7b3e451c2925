#include "guard/opencl/launches.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/probe.h"
#include "format/opencl/query.h"

namespace clrepro::guard {
namespace {

/// Of the copies of launches that could not be waited for.
constexpr std::size_t most_unfinished_bytes = std::size_t{1} << 30;
/// The host may hold a lock that a callback of an earlier command needs, so no wait is endless.
constexpr std::chrono::seconds longest_wait{10};

bool lost_its_memory(const BufferArgument& argument) {
  const Buffer& buffer = argument.buffer;
  return buffer.lent != 0 && !readable_now(buffer.lent + buffer.begin, buffer.size);
}

}  // namespace

void Launches::warn_unguarded(const std::string& kernel, const char* reason) {
  const std::lock_guard lock(mutex_);
  if (options_.on_unguarded && unguarded_.insert(kernel).second)
    options_.on_unguarded("kernel `" + kernel + "` runs unguarded, since " + reason);
}

void Launches::add_copies(Launch& launch, cl_kernel kernel) {
  std::vector<BufferArgument> arguments = objects_.buffer_arguments(kernel);
  // A copy could get the very addresses that were freed, and hide the crash.
  if (std::ranges::any_of(arguments, lost_its_memory))
    return warn_unguarded(launch.kernel, "the host's memory behind one of its buffers cannot be read");
  for (GuardedCopy& copy : GuardedCopy::plan(std::move(arguments))) {
    if (unfinished_bytes_ > most_unfinished_bytes || !copy.fill(cl_, launch.chain)) {
      warn_unguarded(launch.kernel, "no copy of a buffer could be made");
      continue;
    }
    launch.bytes += copy.size();
    launch.copies.push_back(std::move(copy));
  }
}

cl_int Launches::launch(FunctionId function, Chain chain, cl_kernel kernel,
                        const std::function<cl_int(Chain&)>& enqueue, bool may_wait, cl_event* event) {
  Launch launch{function, std::move(chain), ask_text(cl_.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME),
                options_.current_call ? options_.current_call() : 0};
  if (asserts_are_watched()) launch.listener = std::make_unique<Listener>();
  if (options_.zones) add_copies(launch, kernel);
  {
    const auto lock = objects_.lock_of(kernel);
    const std::lock_guard held(*lock);
    for (const GuardedCopy& copy : launch.copies) copy.stand_in(cl_, kernel);
    const cl_int status = enqueue(launch.chain);
    for (const GuardedCopy& copy : launch.copies) copy.step_aside(cl_, kernel);
    if (status != CL_SUCCESS) {
      launch.listener.reset();
      if (!launch.copies.empty()) leave_unfinished(std::move(launch));  // its zones are still being read
      return status;
    }
  }
  cl_.clRetainEvent(launch.chain.last());
  const Owned<cl_event> kernel_event(launch.chain.last(), cl_.clReleaseEvent);
  // The zones come first: a buffer whose host memory was freed may lie where one of them does.
  for (GuardedCopy& copy : launch.copies) copy.inspect(cl_, launch.chain);
  cl_int status = CL_SUCCESS;
  for (const GuardedCopy& copy : launch.copies)
    if (status == CL_SUCCESS) status = copy.drain(cl_, launch.chain);

  const bool ended = may_wait && !objects_.any_unset_event() && wait_for(launch);
  if (event && status == CL_SUCCESS) {
    // The kernel's own event has the right type and times, but ends before the results are back.
    *event = ended ? kernel_event.get() : launch.chain.last();
    cl_.clRetainEvent(*event);
  }
  collect();
  if (ended)
    report(launch);
  else
    leave_unfinished(std::move(launch));
  return status;
}

void Launches::leave_unfinished(Launch launch) {
  const std::lock_guard lock(mutex_);
  unfinished_bytes_ += launch.bytes;
  unfinished_.push_back(std::move(launch));
}

cl_int Launches::status_of(const Launch& launch) const {
  cl_int status = CL_QUEUED;
  const cl_int error = cl_.clGetEventInfo(launch.chain.last(), CL_EVENT_COMMAND_EXECUTION_STATUS,
                                          sizeof status, &status, nullptr);
  return error != CL_SUCCESS ? error : status;
}

bool Launches::wait_for(const Launch& launch) const {
  using Clock = std::chrono::steady_clock;
  if (cl_.clFlush(launch.chain.queue()) != CL_SUCCESS) return false;
  for (const auto start = Clock::now(); status_of(launch) > CL_COMPLETE;) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > longest_wait) return false;
    std::this_thread::sleep_for(std::min<Clock::duration>(waited / 8, std::chrono::milliseconds(5)));
  }
  // Only clFinish is sure to flush what kernels have printed.
  if (launch.listener && !objects_.any_unset_event()) cl_.clFinish(launch.chain.queue());
  return true;
}

void Launches::collect() {
  if (!watching()) return;
  std::list<Launch> launches;
  {
    const std::lock_guard lock(mutex_);
    launches.swap(unfinished_);
  }
  launches.remove_if([&](const Launch& launch) {
    if (status_of(launch) > CL_COMPLETE) return false;
    unfinished_bytes_ -= launch.bytes;
    report(launch);
    return true;
  });
  const std::lock_guard lock(mutex_);
  unfinished_.splice(unfinished_.begin(), launches);
}

void Launches::report(const Launch& launch) const {
  if (launch.listener) Listener::check(launch.kernel);
  for (const GuardedCopy& copy : launch.copies) {
    std::optional<Hit> hit = copy.damage();
    if (!hit) continue;
    hit->kernel = launch.kernel;
    hit->launch = launch.call;
    hit->function = launch.function;
    if (options_.on_hit) options_.on_hit(*hit);
    if (const auto [notify, user_data] = objects_.callback_of(copy.context()); notify)
      notify(("clrepro: " + to_string(*hit)).c_str(), nullptr, 0, user_data);
  }
}

}  // namespace clrepro::guard

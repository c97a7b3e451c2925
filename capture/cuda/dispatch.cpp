// Where every call comes in: finds the function's hook, or knows that it needs none, or names it as a gap.
#include <cerrno>
#include <climits>
#include <cstring>

#include "capture/cuda/audit_frames.h"
#include "capture/cuda/harmless.h"
#include "capture/cuda/hooks.h"
#include "capture/cuda/nvrtc.h"
#include "capture/cuda/pytorch.h"
#include "capture/layer/python_lines.h"

namespace clrepro::cuda_layer {
namespace {

// Functions without a row.
const Hook harmless;
const Hook looks_up;
const Hook compiles;

std::string_view plain_name(std::string_view name) { return name.substr(0, name.find('_')); }

CUresult note_unknown(Invocation& call) {
  call.recording.log.note_gap(std::string(plain_name(call.route.name)) + " is not recorded");
  return call.forward();
}
const Hook unknown = hook<note_unknown>("");

const Hook* find_hook(const Route& route) {
  static const auto* const hooks = [] {
    auto* all = new std::vector<Hook>;
    std::ranges::transform(copy_hooks(), std::back_inserter(*all), with_line);
    for (const auto& some :
         {collective_hooks(), context_hooks(), graph_hooks(), kernel_hooks(), memory_hooks(), stream_hooks()})
      all->insert(all->end(), some.begin(), some.end());
    return all;
  }();
  const std::string_view name = plain_name(route.name);
  if (name.starts_with("nvrtc")) return &compiles;
  if (name == "cuGetProcAddress") return &looks_up;
  const auto found = std::ranges::find(*hooks, name, &Hook::name);
  if (found == hooks->end()) return is_harmless(name) ? &harmless : &unknown;
  const bool is_second_form = route.version >= found->second_form_since || std::strstr(route.name, "_v2");
  return is_second_form && route.version != INT_MAX ? &*found : &unknown;
}

/// A driver that is newer than our headers may have given a function another prototype.
bool has_newer_form(const Route& route, Words words) {
  void* const given = *pointer<void*>(words[1]);
  void* known = nullptr;
  words[1] = word(&known);
  words[2] = CUDA_VERSION;
  words[4] = 0;
  invoke(route.function, words);
  return known != given;
}

Word look_up(const Route& route, const Words& words, StandIn* stand_in) {
  const Word status = invoke(route.function, words);
  if (static_cast<CUresult>(status) != CUDA_SUCCESS || !*pointer<void*>(words[1])) return status;
  // The runtime looks its functions up before the first tensor is made.
  watch_pytorch();
  const int version = static_cast<int>(words[2]);
  void*& function = *pointer<void*>(words[1]);
  function = stand_in(pointer<char>(words[0]), function,
                      version > CUDA_VERSION && has_newer_form(route, words) ? INT_MAX : version,
                      (words[3] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0);
  return status;
}

/// Any call may be the one that reports a dead kernel, and the application's last.
void note_death(Recording* recording, CUresult status) {
  if (!recording || !cuda::is_sticky(status)) return;
  const std::lock_guard lock(recording->mutex);
  if (recording->log.holds_sticky_error()) return;
  recording->log.enter(Row::CtxSynchronize);
  recording->log.leave(status);
}

/// Under Python, the compiled lines are those of its packages. So are those of PyTorch's thread for the
/// backward pass, whose stack takes longer to unwind than a launch does.
std::optional<layer::CallStack> launcher() {
  static const bool is_python = !layer::python_version().empty();
  std::string python = layer::python_lines(layer::LibraryFrames::kept);
  if (!python.empty()) return layer::CallStack{.python = std::move(python)};
  return is_python && has_pytorch() ? std::nullopt : std::optional(layer::current_stack());
}

CUresult record_call(Recording& recording, const Hook& hook, const Route& route, const Words& words) {
  Invocation call{recording, route, words};
  // First, since these take the loader's and GoogleTest's locks.
  if (hook.has_line && recording.wants_launchers) launcher_stack() = launcher();
  if (!hook.launches) watch_pytorch();
  const auto google_test = recording.log.test().ask_google_test();
  const std::lock_guard lock(recording.mutex);
  try {
    if (!recording.log.channel.open()) return call.forward();
    recording.log.note_test(google_test);
    if (hook.launches) recording.checkpoints.attempt();
    return hook.record(call);
  } catch (const std::exception& exception) {
    recording.log.channel.close(std::string("recording failed: ") + exception.what());
    return call.status ? *call.status : call.forward();
  }
}

}  // namespace

CUresult Invocation::forward() {
  recording.mutex.unlock();
  status = static_cast<CUresult>(invoke(route.function, words));
  recording.mutex.lock();
  return status == CUDA_ERROR_OUT_OF_MEMORY && recording.checkpoints.give_up() ? forward() : *status;
}

extern "C" Word clrepro_cuda_intercept(Route& route, const Words& words, StandIn* stand_in) {
  const Hook* hook = route.hook.load(std::memory_order_acquire);
  if (!hook) {
    register_audit_frames(reinterpret_cast<const void*>(stand_in));
    route.hook = hook = find_hook(route);
  }
  if (hook == &looks_up) return look_up(route, words, stand_in);
  if (hook == &compiles) return intercept_nvrtc(route, words);
  const int error = errno;
  Recording* const recording = hook == &harmless ? current_recording() : start_recording();
  // After a kernel's death the driver refuses everything.
  const bool records =
      hook != &harmless && recording && recording->log.channel.open() && !recording->log.holds_sticky_error();
  const auto status = records ? record_call(*recording, *hook, route, words)
                              : static_cast<CUresult>(invoke(route.function, words));
  note_death(recording, status);
  errno = error;
  return status;
}

}  // namespace clrepro::cuda_layer

// A hook records one function of the driver. It takes as many of that function's parameters as it needs.
#pragma once

#include "capture/cuda/recording.h"
#include "capture/cuda/route.h"

namespace clrepro::cuda_layer {

/// One call of the application. The recording's lock is held, except in `forward`.
struct Invocation {
  CUresult forward();
  Forward forwarder() {
    return [this] { return forward(); };
  }
  /// Records the call as one row.
  template <class... Values>
  CUresult record_as(Row row, const Values&... values) {
    recording.log.enter(row, values...);
    const CUresult result = forward();
    recording.log.leave(result);
    return result;
  }

  CUstream resolve(CUstream stream) const {
    return !stream && route.per_thread ? CU_STREAM_PER_THREAD : stream;
  }
  ObjectId stream_id(CUstream stream) const { return recording.streams.id_of(resolve(stream)); }
  bool is_capturing(CUstream stream) const { return recording.streams.is_capturing(resolve(stream)); }

  Recording& recording;
  const Route& route;
  Words words;
  std::optional<CUresult> status = {};  ///< once the driver has had it
};

struct Hook {
  std::string_view name;  ///< without a version
  CUresult (*record)(Invocation&) = nullptr;
  /// The CUDA version from which cuGetProcAddress gives its second form, if the hook knows only that.
  int second_form_since = 0;
  bool launches = false;
  bool has_line = false;  ///< `catch` notes where the application called it
};

template <class T>
T argument_as(Word value) {
  if constexpr (std::is_pointer_v<T>)
    return reinterpret_cast<T>(value);
  else if constexpr (std::is_enum_v<T>)
    return static_cast<T>(static_cast<std::uint32_t>(value));
  else
    return static_cast<T>(value);
}

template <class... Args>
CUresult call_hook(CUresult (*function)(Invocation&, Args...), Invocation& call) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return function(call, argument_as<Args>(call.words[I])...);
  }(std::index_sequence_for<Args...>());
}

template <auto function>
Hook hook(std::string_view name, int second_form_since = 0) {
  return {name, [](Invocation& call) { return call_hook(function, call); }, second_form_since};
}

/// For a function that leaves nothing in a trace unless the driver refuses it.
template <Row row>
CUresult note_refusal(Invocation& call) {
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS) return status;
  call.recording.log.enter(row);
  call.recording.log.leave(status);
  return status;
}

inline Hook launching(Hook plain) {
  plain.launches = plain.has_line = true;
  return plain;
}

inline Hook with_line(Hook plain) {
  plain.has_line = true;
  return plain;
}

/// Since when pointers and sizes have 64 bits.
inline constexpr int wide_since = 3020;

std::vector<Hook> collective_hooks();
std::vector<Hook> context_hooks();
std::vector<Hook> copy_hooks();
std::vector<Hook> graph_hooks();
std::vector<Hook> kernel_hooks();
std::vector<Hook> memory_hooks();
std::vector<Hook> stream_hooks();

}  // namespace clrepro::cuda_layer

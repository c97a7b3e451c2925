// The calls with which `doctor` tries a driver.
#include <algorithm>

#include "analysis/doctor.h"
#include "format/opencl/calls.h"

namespace clrepro {

Trace probe_trace(const Device& device) {
  constexpr ObjectId platform_id{1};
  constexpr ObjectId device_id{2};
  constexpr ObjectId context{3};
  constexpr ObjectId buffer{4};
  Trace probe;
  Device& used = probe.metadata.devices.emplace_back(device);
  used.platform = platform_id;
  used.device = device_id;
  used.used = true;
  using InContext = opencl::Position<FunctionId::clCreateContext>;
  using InBuffer = opencl::Position<FunctionId::clCreateBuffer>;
  probe.append(opencl::make_call<FunctionId::clCreateContext>(
      {{InContext("num_devices"), Number{1}}, {InContext("device_list"), List{Handle{device_id}}}}, context));
  probe.append(opencl::make_call<FunctionId::clCreateBuffer>(
      {{InBuffer("context"), Handle{context}}, {InBuffer("size"), Number{4}}}, buffer));
  return probe;
}

bool holds_probe(const Trace& recording) {
  return std::ranges::any_of(recording.steps, [](const auto& step) {
    const auto* call = std::get_if<Call>(step.get());
    return call && call->function == FunctionId::clCreateBuffer;
  });
}

}  // namespace clrepro

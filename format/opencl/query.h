// Asks a driver about its objects, for the two parts that hold one: the layer and the player.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/opencl/opencl.h"

namespace clrepro {

/// `ask<cl_uint>(cl.clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS)`. Zero if the driver does not
/// answer.
template <class T, class Query, class... Keys>
T ask(Query query, Keys... keys) {
  T answer{};
  return query && query(keys..., sizeof answer, &answer, nullptr) == CL_SUCCESS ? answer : T{};
}

template <class T, class Query, class... Keys>
std::vector<T> ask_list(Query query, Keys... keys) {
  std::size_t size = 0;
  if (!query || query(keys..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::vector<T> answer(size / sizeof(T));
  if (answer.empty() || query(keys..., answer.size() * sizeof(T), answer.data(), nullptr) != CL_SUCCESS)
    return {};
  return answer;
}

template <class Query, class... Keys>
std::string ask_text(Query query, Keys... keys) {
  std::vector<char> answer = ask_list<char>(query, keys...);
  answer.push_back('\0');
  return answer.data();
}

std::vector<cl_device_id> devices_of(const cl_icd_dispatch& cl, cl_platform_id platform);

/// Whether the device's clCommand...KHR functions lack the properties parameter of version 0.9.5.
bool has_early_command_buffers(const cl_icd_dispatch& cl, cl_device_id device);

/// Whether a function of this name takes a kernel, an argument's index and an address, as those for SVM, USM
/// and cl_ext_buffer_device_address do. Not all of them have a row.
inline bool sets_pointer_argument(std::string_view name) {
  return name.starts_with("clSetKernelArg") && name.find("Pointer") != std::string_view::npos;
}

/// The texts of a Device (see format/metadata.h) in the order of its members. `device` may be null.
/// `unpatched` is what the driver's dispatch table held, for a caller that has changed it.
std::vector<std::string> device_texts(const cl_icd_dispatch& cl, cl_platform_id platform, cl_device_id device,
                                      const cl_icd_dispatch* unpatched = nullptr);

}  // namespace clrepro

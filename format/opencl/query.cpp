#include "format/opencl/query.h"

#include "base/libraries.h"

namespace clrepro {
namespace {

/// In the order of Limit.
std::string limits_of(const cl_icd_dispatch& cl, cl_device_id device) {
  std::string limits;
  for (const cl_device_info key :
       {CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_LOCAL_MEM_SIZE,
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, CL_DEVICE_MAX_WORK_GROUP_SIZE}) {
    cl_ulong number = 0;
    cl.clGetDeviceInfo(device, key, sizeof number, &number, nullptr);
    limits += std::to_string(number) + " ";
  }
  return limits;
}

}  // namespace

std::vector<cl_device_id> devices_of(const cl_icd_dispatch& cl, cl_platform_id platform) {
  cl_uint count = 0;
  if (cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS || count == 0)
    return {};
  std::vector<cl_device_id> devices(count);
  cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr);
  return devices;
}

bool has_early_command_buffers(const cl_icd_dispatch& cl, cl_device_id device) {
  for (const auto& extension :
       ask_list<cl_name_version>(cl.clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION))
    if (std::string_view(extension.name) == "cl_khr_command_buffer")
      return extension.version < CL_MAKE_VERSION(0, 9, 5);
  return false;
}

std::vector<std::string> device_texts(const cl_icd_dispatch& cl, cl_platform_id platform, cl_device_id device,
                                      const cl_icd_dispatch* unpatched) {
  const auto of_device = [&](cl_device_info key) {
    return device ? ask_text(cl.clGetDeviceInfo, device, key) : "";
  };
  // Every object starts with its driver's dispatch table, which lies in the driver or points into it.
  const auto* table = *reinterpret_cast<const cl_icd_dispatch* const*>(platform);
  std::string library = library_at(table);
  if (library.empty())
    library = library_at(reinterpret_cast<void*>((unpatched ? unpatched : table)->clGetPlatformInfo));
  return {ask_text(cl.clGetPlatformInfo, platform, CL_PLATFORM_NAME),
          ask_text(cl.clGetPlatformInfo, platform, CL_PLATFORM_VERSION),
          of_device(CL_DEVICE_NAME),
          of_device(CL_DEVICE_VENDOR),
          of_device(CL_DEVICE_VERSION),
          of_device(CL_DRIVER_VERSION),
          library,
          of_device(CL_DEVICE_EXTENSIONS),
          device ? limits_of(cl, device) : ""};
}

}  // namespace clrepro

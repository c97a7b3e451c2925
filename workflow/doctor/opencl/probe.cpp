// The calls with which `doctor` tries a driver.

#include "base/process.h"
#include "base/system.h"
#include "format/opencl/calls.h"
#include "workflow/doctor/backend.h"

namespace clrepro {

static Trace probe_trace(const Device& device) {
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

extern constinit const DoctorBackend opencl_doctor = {
    probe_trace, "clinfo",
    []() -> std::string {
      if (on_windows)
        return "the layer did not get into the program, or OpenCL.dll is no loader; security software may be "
               "in the way";
      return "the OpenCL loader honours neither OPENCL_LAYERS nor OCL_ICD_FILENAMES; install ocl-icd 2.3 or "
             "later, and put its folder first in LD_LIBRARY_PATH";
    },
    [](bool has_devices) -> std::vector<Checkup> {
      if (on_windows || !has_devices) return {};
      return {check_program("oclgrind", find_program({"oclgrind"}),
                            "kernels are not checked for races, and a driver is seldom shown to be at fault",
                            {.apt = "oclgrind", .dnf = "oclgrind", .conda = "oclgrind"})};
    }};

}  // namespace clrepro

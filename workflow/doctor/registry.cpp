#include "workflow/doctor/backend.h"

namespace clrepro {

extern const DoctorBackend opencl_doctor;
extern const DoctorBackend cuda_doctor;

const DoctorBackend& doctor_backend(ApiName api) {
  return api == ApiName::cuda ? cuda_doctor : opencl_doctor;
}

}  // namespace clrepro

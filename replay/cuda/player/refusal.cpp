#include "replay/cuda/player/refusal.h"

#include <fmt/core.h>

#include "base/text.h"

namespace clrepro::cuda {
namespace {

std::uint64_t attribute_of(const Driver& driver, CUfunction function, CUfunction_attribute which) {
  int value = 0;
  driver.cuFuncGetAttribute(&value, which, function);
  return value;
}

/// Sentences on what may keep so much local memory alive.
std::string clues_to_local_memory(const Driver& driver, const RefusedKernel& kernel, std::uint64_t local) {
  std::string clues;
  for (const auto& [name, function] : kernel.instances)
    if (const std::uint64_t other = attribute_of(driver, function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
        other < local / 2 && clues.empty())
      clues = fmt::format(". Each thread of `{}` has {}", name, counted(other, "byte", "bytes"));
  if (kernel.may_print)
    clues +=
        ". The module calls printf, and an array that is printed stays alive, even if only a debug macro "
        "prints it";
  return clues;
}

}  // namespace

std::string exhausted_resource(const Driver& driver, CUdevice device, const RefusedKernel& kernel,
                               const Call& launch, CUresult status) {
  const auto of_gpu = [&](int which) -> std::uint64_t {
    return driver.attribute(device, static_cast<CUdevice_attribute>(which));
  };
  const auto of_kernel = [&](CUfunction_attribute which) {
    return attribute_of(driver, kernel.function, which);
  };
  const Triple grid = triple_of(launch.find(Role::grid));
  const Triple block = triple_of(launch.find(Role::local_size));
  for (int axis = 0; axis < 3; ++axis)
    for (const auto& [what, size, most] :
         {std::tuple("grid", grid[axis], of_gpu(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis)),
          std::tuple("block", block[axis], of_gpu(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis))})
      if (size == 0 || size > most)
        return fmt::format("the {}'s {} is {}, and must be from 1 to {}", what, "xyz"[axis],
                           with_commas(size), with_commas(most));

  const std::uint64_t threads = block[0] * block[1] * block[2];
  if (const std::uint64_t most = of_kernel(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
      most != 0 && threads > most)
    return fmt::format(
        "a block has {} threads, and this kernel allows {}: each thread takes {} of a block's {} registers",
        with_commas(threads), with_commas(most), of_kernel(CU_FUNC_ATTRIBUTE_NUM_REGS),
        with_commas(of_gpu(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)));

  const std::uint64_t shared = launch.find(Role::size).number();
  if (const std::uint64_t most = of_kernel(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
      most != 0 && shared > most)
    return fmt::format(
        "the launch asks for {} bytes of dynamic shared memory, and this kernel may have {}; "
        "cuFuncSetAttribute can raise that until the block has {} in all",
        with_commas(shared), with_commas(most),
        with_commas(of_gpu(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)));

  const std::uint64_t local = of_kernel(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  const std::uint64_t resident = of_gpu(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                                 of_gpu(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  const std::size_t free = driver.free_memory();
  if (status != CUDA_ERROR_OUT_OF_MEMORY || local * resident <= free) return "";
  return fmt::format(
      "each thread has {} bytes of local memory (arrays that stay alive, and spills). The driver sets that "
      "aside for all {} threads that the GPU can hold, which makes {}, and {} is free{}",
      with_commas(local), with_commas(resident), human_size(local * resident), human_size(free),
      clues_to_local_memory(driver, kernel, local));
}

}  // namespace clrepro::cuda

#include "capture/cuda/module_owner.h"

#include <link.h>

#include <algorithm>
#include <array>

#include "base/libraries.h"
#include "format/api/invoke.h"

namespace clrepro::cuda_layer {
namespace {

std::string nvidia_library_in(std::string_view path) {
  constexpr std::pair<std::string_view, std::string_view> libraries[] = {
      {"/libcublas", "cuBLAS"},   {"/libcudnn", "cuDNN"},       {"/libcufft", "cuFFT"},
      {"/libcurand", "cuRAND"},   {"/libcusolver", "cuSOLVER"}, {"/libcusparse", "cuSPARSE"},
      {"/libnccl", "NCCL"},       {"/libnpp", "NPP"},           {"/libcutensor", "cuTENSOR"},
      {"/libnvinfer", "TensorRT"}};
  const std::string_view file = path.substr(std::min(path.rfind('/'), path.size()));
  for (const auto& [beginning, name] : libraries)
    if (file.starts_with(beginning)) return std::string(name);
  return "";
}

std::string python_package_in(std::string_view path) {
  constexpr std::string_view folder = "-packages/";
  if (path.find("/libtorch_") != path.npos) return "PyTorch";
  const std::size_t at = path.rfind(folder);
  if (at == path.npos) return "";
  path.remove_prefix(at + folder.size());
  return std::string(path.substr(0, path.find_first_of("/.")));
}

}  // namespace

std::string file_with_constant(const void* address) {
  struct Search {
    Word address = 0;
    std::string path = {};
  } search{word(address)};
  const auto look_in = [](dl_phdr_info* file, std::size_t, void* data) -> int {
    auto& wanted = *static_cast<Search*>(data);
    const auto holds = [&](const auto& segment) {
      return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 &&
             wanted.address - (file->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
    };
    if (std::none_of(file->dlpi_phdr, file->dlpi_phdr + file->dlpi_phnum, holds)) return 0;
    wanted.path = *file->dlpi_name != '\0' ? file->dlpi_name : "/proc/self/exe";
    return 1;
  };
  ::dl_iterate_phdr(look_in, &search);
  return search.path;
}

std::string owner_of_module(const void* image) {
  if (const std::string file = file_with_constant(image); !file.empty()) {
    const std::string library = nvidia_library_in(file);
    return library.empty() ? python_package_in(file) : library;
  }
  // NVIDIA's libraries unpack or compile their images. A Python package that does so may have the user's
  // source.
  std::array<std::uint64_t, 16> callers{};
  for (const std::uint64_t caller : std::span(callers).first(return_addresses(callers)))
    if (std::string name = nvidia_library_in(file_with_constant(pointer(caller))); !name.empty()) return name;
  return "";
}

}  // namespace clrepro::cuda_layer

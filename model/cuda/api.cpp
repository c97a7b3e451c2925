// CUDA's answers to the questions of model/api.h.
#include "model/api.h"

#include "base/files.h"
#include "model/cuda/calls.h"
#include "model/cuda/isolation.h"
#include "model/cuda/symbols.h"

namespace clrepro::cuda {
namespace {

/// A copy of all of the allocation that `creation` makes, from or to `host`.
Call copy_all(Row row, const Call& creation, Role device_side, Role host_side, Value host) {
  const Value& size = creation.find(Role::size);
  const Host device({.block = creation.result.id(),
                     .address = allocation_of(creation)->address,
                     .extent = Extent::linear(size.number())});
  return make_call(row, {{device_side, device}, {host_side, std::move(host)}, {Role::size, size}});
}

class CudaApi : public Api {
 public:
  CudaApi()
      : Api({.dialect = source::Dialect::cxx,
             .source_ending = ".cu",
             .driver_compiles_source = false,
             .pools_memory = true,
             .has_other_drivers = false,
             .optional_generator = generated_by_torch}) {}

  MemoryShape shape_of(const Call& creation) const override {
    const Home home = home_of(row_of(creation));
    return {.size = creation.find(Role::size).number(),
            .host_visible = home == Home::pinned || home == Home::ordinary,
            .is_mapping = row_of(creation) == Row::MemMap};
  }

  std::string kernel_name(std::string_view symbol) const override { return short_name_of(symbol); }

  std::string operation_in(std::string_view symbol) const override { return cuda::operation_in(symbol); }

  std::string_view library_behind(std::string_view kernel, std::string_view) const override {
    constexpr std::pair<std::string_view, std::string_view> prefixes[] = {
        {"at::", "PyTorch"},      {"triton_", generated_by_torch},
        {"cupy_", "CuPy"},        {"cutlass", "CUTLASS"},
        {"cub::", "CUB"},         {"thrust::", "Thrust"},
        {"cusparse", "cuSPARSE"}, {"nccl", "NCCL"},
        {"cublas", "cuBLAS"},     {"nvjet_", "cuBLAS"},
        {"cudnn", "cuDNN"}};
    for (const auto& [prefix, library] : prefixes)
      if (kernel.starts_with(prefix)) return library;
    return "";
  }
  std::optional<std::vector<source::Parameter>> parameters_in(std::string_view symbol) const override {
    return cuda::parameters_in(symbol);
  }
  Trace reading_wrong_result(Trace trace) const override { return with_wrong_result_read(std::move(trace)); }
  Call finish(ObjectId) const override { return make_call(Row::CtxSynchronize); }

  Call read_all(Call& creation, ObjectId, ObjectId) const override {
    const Host room({.block = plain_host, .extent = Extent::linear(creation.find(Role::size).number())});
    return copy_all(Row::MemcpyDtoH, creation, Role::source_pointer, Role::destination_pointer, room);
  }
  std::optional<Call> set_contents(Call& creation, ObjectId, Value data) const override {
    const auto* host = data.get<Host>();
    if (!host) return std::nullopt;
    const Host plain({.block = plain_host, .extent = (*host)->extent, .contents = (*host)->contents});
    return copy_all(Row::MemcpyHtoD, creation, Role::destination_pointer, Role::source_pointer, plain);
  }
};

}  // namespace

const Api& api() {
  static const CudaApi answers;
  return answers;
}

}  // namespace clrepro::cuda

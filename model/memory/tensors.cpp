#include "model/memory/tensors.h"

#include <fmt/format.h>

#include <numeric>

#include "base/text.h"

namespace clrepro {
namespace {

bool shape_fits(const Tensor& tensor) {
  const std::uint64_t room = tensor.bytes / element_of(tensor).size;
  std::uint64_t last = 0;
  for (std::size_t i = 0; i < tensor.sizes.size(); ++i) {
    const std::uint64_t steps = tensor.sizes[i] - 1;
    if (tensor.sizes[i] == 0 || (steps != 0 && tensor.strides[i] > room / steps)) return false;
    last += steps * tensor.strides[i];
  }
  return last < room;
}

}  // namespace

std::vector<Tensor> tensors_of(const Call& launch) {
  constexpr std::uint64_t address_space = std::uint64_t{1} << 57;
  std::vector<Tensor> tensors;
  for (const Value& item : launch.find(Role::tensors).items())
    if (auto tensor = tensor_in(item.text());
        tensor && std::max(tensor->address, tensor->bytes) < address_space)
      tensors.push_back(tensor->type != 0 && shape_fits(*tensor)
                            ? std::move(*tensor)
                            : Tensor{tensor->address, tensor->bytes, 0, tensor->is_new});
  return tensors;
}

ElementType element_of(const Tensor& tensor) {
  using enum ElementType::Sort;
  using enum ElementType::Layout;
  // In the order of `tensor_types`.
  constexpr ElementType elements[] = {{},
                                      {unsigned_integer, 1},
                                      {unsigned_integer, 1},
                                      {signed_integer, 1},
                                      {signed_integer, 2},
                                      {signed_integer, 4},
                                      {signed_integer, 8},
                                      {unsigned_integer, 2},
                                      {unsigned_integer, 4},
                                      {unsigned_integer, 8},
                                      {floating, 2},
                                      {floating, 2, bfloat16},
                                      {floating, 4},
                                      {floating, 8},
                                      {floating, 1, e4m3},
                                      {floating, 1, e5m2}};
  static_assert(std::size(elements) == std::size(tensor_types));
  return elements[tensor.type];
}

std::string describe(const Tensor& tensor) {
  if (tensor.type == 0) return counted(tensor.bytes, "byte", "bytes") + " of no known type";
  std::string shape;
  for (const std::uint64_t size : tensor.sizes) shape += (shape.empty() ? "" : " x ") + with_commas(size);
  return fmt::format("{}, {}", tensor_types[tensor.type], shape.empty() ? "a scalar" : shape);
}

std::string index_text(const Tensor& tensor, std::uint64_t element) {
  if (tensor.sizes.empty()) return fmt::format("[{}]", element);
  std::vector<std::size_t> widest_first(tensor.sizes.size());
  std::iota(widest_first.begin(), widest_first.end(), 0);
  std::ranges::stable_sort(widest_first, std::greater(), [&](std::size_t i) { return tensor.strides[i]; });
  std::vector<std::uint64_t> index(tensor.sizes.size());
  for (const std::size_t i : widest_first) {
    if (tensor.sizes[i] == 1 || tensor.strides[i] == 0) continue;
    index[i] = element / tensor.strides[i];
    element %= tensor.strides[i];
  }
  return fmt::format("[{}]", fmt::join(index, ", "));
}

Tensor with_batch_dimensions(Tensor product, const Call& launch) {
  if (!product.is_new || product.sizes.size() != 2 ||
      product.strides != std::vector<std::uint64_t>{product.sizes[1], 1})
    return product;
  for (const Tensor& batch : tensors_of(launch)) {
    if (batch.sizes.size() < 3 || std::reduce(batch.sizes.begin(), batch.sizes.end() - 1, std::uint64_t{1},
                                              std::multiplies()) != product.sizes[0])
      continue;
    const std::uint64_t columns = product.sizes[1];
    product.sizes = batch.sizes;
    product.sizes.back() = columns;
    product.strides.resize(product.sizes.size());
    std::exclusive_scan(product.sizes.rbegin(), product.sizes.rend(), product.strides.rbegin(),
                        std::uint64_t{1}, std::multiplies());
    break;
  }
  return product;
}

std::optional<std::string> in_row_order(const Tensor& tensor, std::string_view bytes) {
  const std::size_t width = element_of(tensor).size;
  std::uint64_t count = 1;
  for (const std::uint64_t size : tensor.sizes)
    if (size > bytes.size() / width / count)
      return std::nullopt;
    else
      count *= size;
  std::string ordered;
  for (std::uint64_t i = 0; i < count; ++i) {
    std::uint64_t element = 0;
    for (std::uint64_t rest = i, dimension = tensor.sizes.size(); dimension-- > 0;
         rest /= tensor.sizes[dimension])
      element += rest % tensor.sizes[dimension] * tensor.strides[dimension];
    ordered += bytes.substr(element * width, width);
  }
  return ordered;
}

}  // namespace clrepro

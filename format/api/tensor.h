// A block of device memory that a framework has handed out. A launch lists those that its arguments point
// into, as they were at that moment, so it keeps them through every edit of a trace.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro {

/// PyTorch's names for the types of elements. A trace holds the position, so add new ones at the end.
inline constexpr std::string_view tensor_types[] = {
    "",       "bool",   "uint8",   "int8",     "int16",   "int32",   "int64",         "uint16",
    "uint32", "uint64", "float16", "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"};

struct Tensor {
  static constexpr std::size_t most_dimensions = 8;

  std::uint64_t address = 0;  ///< in the recorded process
  std::uint64_t bytes = 0;    ///< without a type, as the framework has rounded them up
  std::uint64_t type = 0;     ///< in `tensor_types`
  bool is_new = false;        ///< no earlier command was given it, so it holds what its memory held before
  std::vector<std::uint64_t> sizes = {};
  std::vector<std::uint64_t> strides = {};  ///< in elements

  std::uint64_t end() const { return address + bytes; }
  bool holds(std::uint64_t pointer) const { return pointer - address < bytes; }
};

/// As 64-bit words, in the order of its members.
inline std::string bytes_of(const Tensor& tensor) {
  std::vector<std::uint64_t> words = {tensor.address, tensor.bytes, tensor.type, tensor.is_new ? 1U : 0U};
  for (const auto* list : {&tensor.sizes, &tensor.strides})
    words.insert(words.end(), list->begin(), list->end());
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]};
}

/// Nothing for bytes of another form. It does not check that the sizes fit the block.
inline std::optional<Tensor> tensor_in(std::string_view bytes) {
  constexpr std::size_t fixed = 4;
  std::vector<std::uint64_t> words(bytes.size() / sizeof(std::uint64_t));
  if (words.size() < fixed || words.size() % 2 != 0 || words.size() > fixed + 2 * Tensor::most_dimensions)
    return std::nullopt;
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof words[0]);
  const auto strides = words.end() - static_cast<std::ptrdiff_t>(words.size() - fixed) / 2;
  return Tensor{words[0],
                words[1],
                words[2] < std::size(tensor_types) ? words[2] : 0,
                words[3] != 0,
                {words.begin() + fixed, strides},
                {strides, words.end()}};
}

}  // namespace clrepro

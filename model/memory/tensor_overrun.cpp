#include "model/memory/tensor_overrun.h"

namespace clrepro {
namespace {

std::uint64_t word_at(std::string_view bytes, std::size_t at = 0) {
  std::uint64_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word, at);
  return word;
}

/// As a batched operator has, in a table of its operands.
bool has_stored_pointer_into(const TensorMargin& margin, const Call& launch, const ReadAddress& read) {
  return std::ranges::any_of(tensors_of(launch), [&](const Tensor& tensor) {
    if (element_of(tensor).sort == ElementType::Sort::floating) return false;
    const std::string bytes = read(tensor.address, tensor.bytes);
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t))
      if (word_at(bytes, at) - margin.address < margin.size) return true;
    return false;
  });
}

}  // namespace

std::optional<std::vector<TensorMargin>> margins_of(const State& state, const Call& launch) {
  constexpr std::uint64_t widest = 64 << 10;
  const auto arguments = launch.find(Role::arguments).items();
  if (std::ranges::any_of(arguments,
                          [](const Value& one) { return one.data_size() > sizeof(std::uint64_t); }))
    return std::nullopt;
  const std::vector<Tensor> tensors = tensors_of(launch);
  std::vector<TensorMargin> margins;
  for (const Tensor& tensor : tensors) {
    const auto behind = state.addresses().find(tensor.end());
    const auto pointer =
        std::ranges::find_if(arguments, [&](const Value& one) { return tensor.holds(word_at(one.text())); });
    if (tensor.type == 0 || !behind || pointer == arguments.end()) continue;
    std::uint64_t size = std::min(widest, state.memory(behind->allocation)->size - behind->offset);
    // An address before the tensor's end gives a huge distance.
    for (const Tensor& other : tensors) size = std::min(size, other.address - tensor.end());
    for (const Value& other : arguments) size = std::min(size, word_at(other.text()) - tensor.end());
    if (size > 0)
      margins.push_back({static_cast<std::uint32_t>(pointer - arguments.begin()), tensor.end(), size});
  }
  return margins;
}

TensorOverrunCheck::TensorOverrunCheck(std::vector<TensorMargin> margins, const ReadAddress& read)
    : margins_(std::move(margins)) {
  for (const TensorMargin& margin : margins_) before_.push_back(read(margin.address, margin.size));
}

std::optional<GuardHit> TensorOverrunCheck::hit(const Call& launch, const ReadAddress& read) const {
  // A write that begins further away need not have come through this argument.
  constexpr std::ptrdiff_t nearest = 512;
  for (std::size_t i = 0; i < margins_.size(); ++i) {
    const std::string after = read(margins_[i].address, margins_[i].size);
    if (after == before_[i] || std::ranges::mismatch(after, before_[i]).in1 - after.begin() >= nearest ||
        has_stored_pointer_into(margins_[i], launch, read))
      continue;
    const auto last = std::mismatch(after.rbegin(), after.rend(), before_[i].rbegin()).first;
    return GuardHit{margins_[i].argument, after.rend() - last};
  }
  return std::nullopt;
}

}  // namespace clrepro

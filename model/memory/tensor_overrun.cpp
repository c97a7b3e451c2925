#include "model/memory/tensor_overrun.h"

#include "model/state/kernel_arguments.h"

namespace clrepro {
namespace {

/// As a batched operator has, in a table of its operands.
bool has_stored_pointer_into(const TensorMargin& margin, const Call& launch, const ReadAddress& read) {
  return std::ranges::any_of(tensors_of(launch), [&](const Tensor& tensor) {
    if (element_of(tensor).sort == ElementType::Sort::floating) return false;
    return std::ranges::any_of(words_in(read(tensor.address, tensor.bytes)), [&](const AlignedWord& word) {
      return word.value - margin.address < margin.size;
    });
  });
}

}  // namespace

std::optional<std::vector<TensorMargin>> margins_of(const State& state, const Call& launch) {
  constexpr std::uint64_t widest = 64 << 10;
  if (takes_struct(launch)) return std::nullopt;
  const std::vector<Tensor> tensors = tensors_of(launch);
  std::vector<TensorMargin> margins;
  for (const Tensor& tensor : tensors) {
    const auto behind = state.addresses().find(tensor.end());
    const auto argument = argument_into(launch, tensor.address, tensor.end());
    if (tensor.type == 0 || !behind || !argument) continue;
    std::uint64_t size = std::min(widest, room_behind(state, *behind));
    // An address before the tensor's end gives a huge distance.
    for (const Tensor& other : tensors) size = std::min(size, other.address - tensor.end());
    for (const Value& other : launch.find(Role::arguments).items())
      for (const AlignedWord& word : words_in(other.text())) size = std::min(size, word.value - tensor.end());
    if (size > 0) margins.push_back({*argument, tensor.end(), size});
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

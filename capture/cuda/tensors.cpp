#include "capture/cuda/tensors.h"

#include <algorithm>

namespace clrepro::cuda_layer {

void Tensors::add(Tensor tensor, bool is_in_capture) {
  const std::uint64_t address = tensor.address;
  if (const Tensor* before = holding(address)) remove(before->address);
  alive_.erase(alive_.lower_bound(address), alive_.lower_bound(tensor.end()));
  alive_[address] = {std::move(tensor), ++last_serial_, is_in_capture};
}

Tensor* Tensors::at(std::uint64_t address) {
  const auto found = alive_.find(address);
  return found == alive_.end() ? nullptr : &found->second;
}

KnownTensor* Tensors::holding(std::uint64_t pointer) {
  const auto after = alive_.upper_bound(pointer);
  KnownTensor* const tensor = after == alive_.begin() ? nullptr : &std::prev(after)->second;
  return tensor && tensor->holds(pointer) ? tensor : nullptr;
}

void Tensors::note_use(std::uint64_t pointer) {
  if (Tensor* const tensor = holding(pointer)) tensor->is_new = false;
}

/// Each is no longer new after its visit.
template <class Visit>
void Tensors::for_each_given(const Launch& launch, const Visit& visit) {
  if (alive_.empty()) return;
  const std::uint64_t lowest = alive_.begin()->first;
  const std::uint64_t span = alive_.rbegin()->second.end() - lowest;
  std::vector<const Tensor*> seen;
  for (const std::string& bytes : launch.arguments)
    for (std::uint64_t at = 0, pointer = 0; at + sizeof pointer <= bytes.size(); at += sizeof pointer) {
      std::memcpy(&pointer, &bytes[at], sizeof pointer);
      KnownTensor* const tensor = pointer - lowest < span ? holding(pointer) : nullptr;
      if (!tensor || std::ranges::find(seen, tensor) != seen.end()) continue;
      seen.push_back(tensor);
      visit(*tensor);
      tensor->is_new = false;
    }
}

std::vector<std::string> Tensors::note_use(const Launch& launch) {
  std::vector<std::string> listed;
  for_each_given(launch, [&](const Tensor& tensor) {
    if (!launch.is_node) listed.push_back(bytes_of(tensor));
  });
  for (KnownTensor tensor : launch.captured_tensors) {
    const KnownTensor* const now = holding(tensor.address);
    const bool is_alive = now && now->serial == tensor.serial;
    // The application may have filled it between two launches of the graph.
    tensor.is_new &= !is_alive;
    if (is_alive || tensor.belongs_to_graph) listed.push_back(bytes_of(tensor));
  }
  return listed;
}

void Tensors::note_capture(const Launch& launch) {
  std::vector<KnownTensor> given;
  for_each_given(launch, [&](const KnownTensor& tensor) { given.push_back(tensor); });
  // Two launches that are alike cannot be told apart among the nodes, so the later one stands for both.
  if (!given.empty()) captured_[{launch.kernel, launch.grid, launch.arguments}] = std::move(given);
}

std::vector<KnownTensor> Tensors::captured_with(const Launch& node) const {
  const auto found = captured_.find({node.kernel, node.grid, node.arguments});
  return found == captured_.end() ? std::vector<KnownTensor>() : found->second;
}

}  // namespace clrepro::cuda_layer

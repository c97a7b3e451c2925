#include "replay/opencl/player/written_bytes.h"

namespace clrepro {

// A launch that keeps a map is about twenty times slower, and a buffer with padding never fills up.
constexpr std::uint64_t largest_followed = std::uint64_t{64} << 20;
constexpr unsigned most_followed_launches = 8;

void WrittenBytes::see(const State& state, const Call& call) {
  if (const Memory* made = state.memory(call.result.id())) {
    if (call.meaning() == Meaning::make_buffer && call.find(Role::pointer).is<Null>() &&
        made->size <= largest_followed)
      buffers_[made->root] = {made->size};
    if (made->image) buffers_.erase(made->root);
  }
  if (call.meaning() == Meaning::release)
    if (const ObjectId id = call.find(Role::memory).id(); state.object(id) && !state.object(id)->alive())
      buffers_.erase(id);
  if (buffers_.empty() || !call.row().is_command()) return;
  for (const MemoryUse& use : state.uses(call)) {
    const Memory* const memory = state.memory(use.object);
    const auto known = memory && (use.writes || call.meaning() == Meaning::map) ? buffers_.find(memory->root)
                                                                                : buffers_.end();
    if (known == buffers_.end()) continue;
    const std::uint64_t begin = std::min(memory->offset_in_root + use.extent.start, known->second.size);
    const std::uint64_t end = std::min(memory->offset_in_root + use.extent.span(), known->second.size);
    if (begin == 0 && end == known->second.size) {
      buffers_.erase(known);
    } else if (begin < end) {
      known->second.map.resize(known->second.size);
      std::fill_n(&known->second.map[begin], end - begin, 1);
    }
  }
}

const std::string* WrittenBytes::map_of(ObjectId root) {
  const auto known = buffers_.find(root);
  if (known == buffers_.end()) return nullptr;
  known->second.map.resize(known->second.size);
  return &known->second.map;
}

void WrittenBytes::update(ObjectId root, std::string_view map) {
  Buffer& buffer = buffers_.at(root);
  if (map.find('\0') == map.npos || ++buffer.launches == most_followed_launches)
    buffers_.erase(root);
  else
    buffer.map = map;
}

}  // namespace clrepro

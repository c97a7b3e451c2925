// The part of the Player that looks at memory between calls, for --nan, `inspect` and `diff --memory`.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "replay/opencl/player/player.h"

namespace clrepro {

bool Player::settle(std::uint64_t call) {
  // A command buffer's run need not name its queues.
  if (busy_queues_.erase(ObjectId{}) != 0)
    for (const ObjectId queue : state_.held(ObjectType::queue)) busy_queues_.insert(queue);
  if (cancelled_ || std::ranges::any_of(busy_queues_, [&](ObjectId queue) { return is_gated(queue); }))
    return false;
  for (const ObjectId queue : busy_queues_) finish_queue(handles_[queue], call);
  return true;
}

void Player::send_memory(std::uint64_t before_call) {
  for (const MemoryRequest& request : job_.options.memory) {
    if (request.before_call != before_call || !settle(last_call_)) continue;
    std::string bytes = memory_.read(request.object).value_or("");
    blocks_.restore_pointers(bytes.data(), bytes.size());
    send_in_pieces(request, bytes);
  }
}

void Player::send_hashes(const Call& launch) {
  std::set<ObjectId> sent;
  for (const MemoryUse& use : state_.uses(launch)) {
    auto bytes = sent.insert(use.object).second ? memory_.read(use.object) : std::nullopt;
    if (!bytes) continue;
    blocks_.make_pointers_relative(bytes->data(), bytes->size());
    send_note(SeenMemory{launch.index, use.object, hash_chunk(bytes->data(), bytes->size()).low});
  }
}

void Player::leave_unchecked(const std::string& sentence) {
  if (unchecked_.insert(sentence).second) send_note(notes::Unchecked{sentence});
}

void Player::watch_before(Playing& playing) {
  const Call& call = playing.call;
  send_memory(call.index);
  if (!job_.options.nan || call.row().trait != Trait::launch || call.failed()) return;
  if (call.meaning() == Meaning::run_command_buffer)
    return leave_unchecked("the launches of command buffers");
  if (settle(call.index))
    playing.finite.emplace(state_, call, reads_.contents(), [&](ObjectId id) { return memory_.read(id); });
}

void Player::watch_after(Playing& playing) {
  const Call& call = playing.call;
  const RunOptions& options = job_.options;
  if (call.meaning() == Meaning::allocate &&
      (options.nan || options.hash_launches || !options.memory.empty()))
    memory_.clear(call);
  if (call.row().trait != Trait::launch || (!options.nan && !options.hash_launches)) return;
  if (!settle(call.index))
    return leave_unchecked(fmt::format("kernel `{}`: it was launched while a user event held commands back",
                                       printable(state_.kernel_name(call))));
  if (options.hash_launches) send_hashes(call);
  if (!playing.finite) return;
  const auto failure = playing.finite->failure([&](ObjectId id) { return memory_.read(id); });
  for (const std::string& sentence : playing.finite->unchecked()) leave_unchecked(sentence);
  if (failure) end_with(*failure);
}

}  // namespace clrepro

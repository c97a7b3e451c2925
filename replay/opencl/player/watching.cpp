// The part of the Player that looks at memory between calls, for --nan, --check, `inspect` and `diff
// --memory`.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "format/opencl/query.h"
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
  if (is_chosen(call) && settle(call.index))
    playing.finite.emplace(state_, call, reads_.contents(), [&](ObjectId id) { return memory_.read(id); });
}

void Player::follow_chosen_results(const Call& call) {
  if (const auto source = source_of_read(state_, call);
      source && !chosen_results_.contains(state_.storage(source->object)))
    other_reads_.insert(call.index);
  const std::vector<MemoryUse> uses = state_.uses(call);
  const auto reads_result = [&](const MemoryUse& use) {
    return use.reads && chosen_results_.contains(state_.storage(use.object));
  };
  const bool passes_on =
      call.meaning() == Meaning::launch ? is_chosen(call) : std::ranges::any_of(uses, reads_result);
  for (const MemoryUse& use : uses)
    if (use.writes && passes_on) chosen_results_.insert(state_.storage(use.object));
}

void Player::prepare_access_check(Playing& playing) {
  const Call& launch = playing.call;
  if (cancelled_ || is_gated(launch.find(Role::queue).id()))
    return checked_->give_up(launch, "a user event held one of its launches back");
  const Presence presence(progress_, launch.index, launch.function);
  playing.checked_kernel = checked_->prepare(launch);
  if (!playing.checked_kernel || !launch.row().has(Role::local_size) ||
      !launch.find(Role::local_size).is<Null>())
    return;
  // rusticl 22.3 picks another size than the kernel requires, and the overruns that follow are not the
  // kernel's.
  const auto required = ask<std::array<std::size_t, 3>>(cl_.clGetKernelWorkGroupInfo, playing.checked_kernel,
                                                        device_.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  if (required[0] == 0) return;
  Word* const sizes = playing.arguments->room(sizeof required);
  std::memcpy(sizes, required.data(), sizeof required);
  playing.arguments->words[*launch.row().find(Role::local_size)] = word(sizes);
}

void Player::finish_access_check(const Playing& playing) {
  const Call& call = playing.call;
  if (playing.checked_kernel) {
    flush_queues();
    // rusticl 22.3 does not wait in clFinish for commands that were flushed before.
    cl_.clEnqueueMarkerWithWaitList(pointer<_cl_command_queue>(playing.word(Role::queue)), 0, nullptr,
                                    nullptr);
    finish_queue(playing.word(Role::queue), call.index);
  }
  if ((playing.checked_kernel && checked_->finish(call)) || checked_->is_done_after(call.index))
    end_with({.signature = {.kind = OutcomeKind::ok}});
}

void Player::watch_after(Playing& playing) {
  const Call& call = playing.call;
  if (checked_) finish_access_check(playing);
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

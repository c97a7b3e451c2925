// The part of Player that looks at memory between calls, for --nan and `inspect`.
#include "replay/cuda/player/player.h"

namespace clrepro::cuda {

void Player::leave_unchecked(const std::string& sentence) {
  if (told_.insert(sentence).second) send_note(notes::Unchecked{sentence});
}

std::optional<std::string> Player::read_allocation(ObjectId id) {
  const Memory* memory = state_.memory(id);
  if (!memory || !state_.object(id)->alive() || memory->size > MemoryRequest::largest) return std::nullopt;
  std::string bytes(memory->size, '\0');
  require(driver_.cuCtxSynchronize());
  require(driver_.cuMemcpyDtoH(bytes.data(), memory_.actual(memory->address), bytes.size()));
  return bytes;
}

void Player::send_memory(std::uint64_t before_call) try {
  for (const MemoryRequest& request : job_.options.memory)
    if (request.before_call == before_call)
      send_in_pieces(request, read_allocation(request.object).value_or(""));
} catch (const DriverError& error) {
  fail(last_call_, error.status);
}

void Player::note_contents(const Call& call) {
  // The host writes the other sorts of memory without a call.
  const bool stays_unwritten = call.meaning() == Meaning::allocate && home_of(row_of(call)) == Home::device;
  if (job_.options.nan && !call.failed() && !stays_unwritten) contents_.see(state_, call);
}

std::optional<FiniteCheck> Player::begin_finite_check(const Call& launch) {
  if (!job_.options.nan) return std::nullopt;
  if (state_.held(ObjectType::sampler).empty())
    return FiniteCheck(state_, launch, contents_, [&](ObjectId id) { return read_allocation(id); });
  leave_unchecked("the launches that may read a texture or a surface");
  return std::nullopt;
}

void Player::end_finite_check(FiniteCheck& check) {
  const auto failure = check.failure([&](ObjectId id) { return read_allocation(id); });
  for (const std::string& sentence : check.unchecked()) leave_unchecked(sentence);
  if (failure) end_with(*failure);
}

}  // namespace clrepro::cuda

// The part of Player that looks at memory between calls, for --check, --nan and `inspect`.
#include "format/failure.h"
#include "replay/argument_memory.h"
#include "replay/cuda/player/player.h"

namespace clrepro::cuda {

void Player::leave_unchecked(const std::string& sentence) {
  if (told_.insert(sentence).second) send_note(notes::Unchecked{sentence});
}

bool Player::is_readable(std::uint64_t recorded, std::uint64_t size) const {
  return size <= MemoryRequest::largest && state_.addresses().find(recorded) &&
         state_.addresses().find(recorded + size);
}

/// Empty unless it is readable.
std::string Player::read_address(std::uint64_t recorded, std::uint64_t size) const {
  if (!is_readable(recorded, size)) return "";
  std::string bytes(size, '\0');
  require(driver_.cuCtxSynchronize());
  require(driver_.cuMemcpyDtoH(bytes.data(), memory_.actual(recorded), bytes.size()));
  return bytes;
}

std::string Player::read_unless_finite(const Tensor& tensor) {
  const ElementType type = element_of(tensor);
  if (type.sort != ElementType::Sort::floating || !is_readable(tensor.address, tensor.bytes) ||
      finite_scan_.shows_all_finite(memory_.actual(tensor.address), tensor.bytes, type))
    return "";
  return read_address(tensor.address, tensor.bytes);
}

std::optional<std::string> Player::read_allocation(ObjectId id) const {
  const Memory* memory = state_.memory(id);
  if (!memory || !state_.object(id)->alive() || memory->size > MemoryRequest::largest) return std::nullopt;
  return read_address(memory->address, memory->size);
}

void Player::send_memory(std::uint64_t before_call) try {
  for (const MemoryRequest& request : job_.options.memory) {
    const Memory* const memory = request.before_call == before_call ? state_.memory(request.object) : nullptr;
    if (memory)
      send_in_pieces(request, request.size == 0
                                  ? read_allocation(request.object).value_or("")
                                  : read_address(memory->address + request.offset, request.size));
  }
} catch (const DriverError& error) {
  fail(last_call_, error.status);
}

void Player::note_contents(const Call& call) {
  if (!job_.options.nan || call.failed()) return;
  // The host writes the other sorts of memory without a call.
  if (call.meaning() != Meaning::allocate || home_of(row_of(call)) != Home::device)
    contents_.see(state_, call);
  if (call.meaning() != Meaning::copy && call.meaning() != Meaning::fill) return;
  const Memory* const destination = state_.memory(call.find(Role::destination_pointer).id());
  if (const auto origin = nan_origins_.see_transfer(call, !destination || destination->host_visible))
    end_with(*origin);
}

Player::LaunchChecks Player::begin_checks(const Call& launch) {
  LaunchChecks checks;
  const RunOptions& options = job_.options;
  if ((!options.guard && !options.nan) || !options.launches.has(launch.index, state_.kernel_name(launch)))
    return checks;
  const bool has_tensors = launch.row().has(Role::tensors);
  // An earlier launch that was not given the allocation may have written there.
  if (options.guard)
    for (const auto& [argument, pointer] : pointer_arguments(state_, launch))
      if (memory_.damage_behind(pointer.allocation) != 0) memory_.set_guard(state_, pointer.allocation);
  if (auto margins = options.guard && has_tensors ? margins_of(state_, launch) : std::nullopt)
    checks.overrun.emplace(std::move(*margins), read_address_);
  if (!options.nan) return checks;
  // A snapshot is taken at the end of a trace, where a NaN would be a failure.
  if (has_tensors && observed_) return checks;
  checks.follows_nans = has_tensors;
  if (has_tensors)
    nan_origins_.before_launch(launch);
  else if (state_.held(ObjectType::sampler).empty())
    checks.finite.emplace(state_, launch, contents_, [&](ObjectId id) { return read_allocation(id); });
  else
    leave_unchecked("the launches that may read a texture or a surface");
  return checks;
}

void Player::end_checks(LaunchChecks& checks, const Call& launch) {
  const std::string kernel(state_.kernel_name(launch));
  if (job_.options.guard && job_.options.launches.has(launch.index, kernel))
    for (const auto& [argument, pointer] : pointer_arguments(state_, launch))
      if (const std::uint64_t damage = memory_.damage_behind(pointer.allocation); damage != 0)
        end_with(
            failure_of(launch.function, launch.index, kernel, {argument, static_cast<std::int64_t>(damage)}));
  if (const auto hit = checks.overrun ? checks.overrun->hit(launch, read_address_) : std::nullopt)
    end_with(failure_of(launch.function, launch.index, kernel, *hit));
  if (checks.follows_nans) nan_origins_.after_launch(launch, kernel);
  if (!checks.finite) return;
  const auto failure = checks.finite->failure([&](ObjectId id) { return read_allocation(id); });
  for (const std::string& sentence : checks.finite->unchecked()) leave_unchecked(sentence);
  if (failure) end_with(*failure);
}

void Player::see_arguments(const Call& launch) {
  const RunOptions& options = job_.options;
  const bool hashes = options.hash_launches && options.launches.has(launch.index, state_.kernel_name(launch));
  std::map<std::uint64_t, std::uint64_t> sizes;  // by address
  // Reading a kernel's declaration takes too long for each launch of a plain replay.
  if (hashes || options.strict)
    for (KernelArgument& argument : arguments_of(state_, launch, contents_.sources())) {
      if (!holds_results(argument) || (!argument.tensor && launch.row().has(Role::tensors))) continue;
      sizes.try_emplace(argument.address, argument.size);
      typed_memory_[argument.address] = std::move(argument);
    }
  else if (options.verify)
    for (Tensor& tensor : tensors_of(launch)) {
      KernelArgument& whole = typed_memory_[tensor.address];
      whole = {.element = element_of(tensor), .size = tensor.bytes, .address = tensor.address};
      whole.tensor = std::move(tensor);
    }
  if (!hashes) return;
  // Two recordings have their memory in other places, so the order is that of the hashes.
  std::vector<std::uint64_t> all;
  for (const auto& [address, size] : sizes) {
    const std::string bytes = read_address(address, size);
    all.push_back(hash_chunk(bytes.data(), bytes.size()).low);
  }
  std::ranges::sort(all);
  send_note(SeenMemory{.call = launch.index, .hash = hash_chunk(all.data(), all.size() * sizeof all[0]).low});
}

void Player::end_nan_check() {
  if (const auto origin = nan_origins_.failure_at_end()) end_with(*origin);
  if (!nan_origins_.remark().empty()) leave_unchecked(nan_origins_.remark());
}

}  // namespace clrepro::cuda

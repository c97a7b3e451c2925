#include "replay/cuda/player/zones.h"

#include "model/state/kernel_arguments.h"

namespace clrepro::cuda {
namespace {

/// Both the driver and PyTorch give out addresses that are multiples of this.
constexpr std::uint64_t block_alignment = 512;
/// Further from an array, an access need not have come through that array's pointer.
constexpr std::uint64_t nearby = 4096;

const patches::ZoneUse& use_of(const patches::Zone& zone, bool writes) {
  return writes ? zone.writes : zone.reads;
}

}  // namespace

LaunchZones::LaunchZones(const State& state, const Call& launch, const std::vector<PageRun>& reserved,
                         MemoryHistory& history, Rules rules)
    : state_(state), launch_(launch), reserved_(reserved), history_(history), rules_(rules) {
  for (const Tensor& tensor : tensors_of(launch))
    for (const std::uint64_t edge : {tensor.address, tensor.end() - 1})
      if (const auto pointer = state.addresses().find(edge)) history.pools.insert(pointer->allocation);
  // A graph's node that lacks its tensors may use any part of a pool.
  arrays_ = arrays_given_to(
      state, launch,
      launch.row().has(Role::tensors) || rules.finds_freed ? history.pools : std::set<ObjectId>());
  for (const PageRun& range : reserved) paint({range.address, range.address + range.size}, {Sort::between});
  paint_loose_pointers();
  for (const GivenArray& array : arrays_) {
    const std::uint64_t end = array.bytes.end;
    const std::uint64_t padded = (end + block_alignment - 1) / block_alignment * block_alignment;
    const auto last = state.addresses().find(padded - 1);
    if (is_among(reserved, end) && array.bytes.begin % block_alignment == 0 &&
        (array.tensor || !last || last->allocation == array.allocation))
      paint({end, padded}, {Sort::padding});
  }
  for (const GivenArray& array : arrays_) paint(array.bytes, {Sort::given});
  for (const auto& [begin, zone] : zones_)
    table_.push_back(
        {.begin = begin, .is_measured = zone.sort == Sort::between || zone.sort == Sort::padding ? 1U : 0U});
}

void LaunchZones::paint(ByteRange range, Zone zone) {
  if (range.begin >= range.end) return;
  const Zone behind = std::prev(zones_.upper_bound(range.end))->second;
  zones_.erase(zones_.lower_bound(range.begin), zones_.lower_bound(range.end));
  zones_[range.begin] = zone;
  zones_[range.end] = behind;
}

// The padding of a struct may hold a stale pointer, so only an access shows that one is in use.
void LaunchZones::paint_loose_pointers() {
  for (std::uint32_t index = 0; const Value& argument : launch_.find(Role::arguments).items()) {
    for (const AlignedWord& word : words_in(argument.text())) {
      // A pointer just behind an allocation is an iterator's end. In a pool it may be the next tensor's.
      const auto reaches = [&](const GivenArray& array) {
        return word.value - array.bytes.begin < array.bytes.size() + (array.tensor ? 0 : 1);
      };
      if (!is_among(reserved_, word.value) || std::ranges::any_of(arrays_, reaches)) continue;
      has_loose_pointer_ = true;
      if (rules_.finds_freed && state_.addresses().find(word.value))
        paint({word.value, word.value + 1}, {Sort::freed, index});
    }
    ++index;
  }
}

const patches::Zone& LaunchZones::zone_at(std::uint64_t address) const {
  return *std::prev(std::ranges::upper_bound(table_, address, {}, &patches::Zone::begin));
}

bool LaunchZones::has_only_its_arguments(const ReadAddress& read) {
  constexpr std::uint64_t most_scanned = std::uint64_t{256} << 20;
  const ObjectId kernel = launch_.find(Role::kernel).id();
  const auto reads_foreign = [&](const patches::Zone& zone) {
    return zone.reads.is_seen != 0 && zones_.at(zone.begin).sort == Sort::foreign;
  };
  if (has_loose_pointer_ || history_.followers_of_pointers.contains(kernel) ||
      std::ranges::any_of(table_, reads_foreign))
    return false;
  std::vector<ByteRange> readable;
  for (const GivenArray& array : arrays_)
    if (!array.tensor || element_of(*array.tensor).sort != ElementType::Sort::floating)
      readable.push_back(array.bytes);
  // The patches do not see reads of constant memory. Variables are what lies outside the reserved ranges.
  for (const ObjectId id : state_.held(ObjectType::shared_memory))
    if (const Memory& memory = *state_.memory(id);
        !memory.host_visible && !is_among(reserved_, memory.address))
      readable.push_back({memory.address, memory.address + memory.size});
  const auto holds_pointer = [&](ByteRange range) {
    return range.size() > most_scanned ||
           !state_.addresses().scan(read(range.begin, range.size()), nullptr).empty();
  };
  if (std::ranges::none_of(readable, holds_pointer)) return true;
  history_.followers_of_pointers.insert(kernel);
  return false;
}

std::optional<BadAccess> LaunchZones::judge_stray(const patches::ZoneUse& use, Sort sort, bool writes,
                                                  const ReadAddress& read) {
  const auto next = std::ranges::upper_bound(arrays_, use.address, {},
                                             [](const GivenArray& array) { return array.bytes.begin; });
  const std::uint64_t behind = next == arrays_.begin() ? UINT64_MAX : use.lowest - std::prev(next)->bytes.end;
  const std::uint64_t before = next == arrays_.end() ? UINT64_MAX : next->bytes.begin - use.end;
  const auto is_used = [&](const GivenArray& array) {
    return use_of(zone_at(array.bytes.begin), writes).is_seen != 0;
  };
  // Of two arrays that are both near, it is the one that the kernel uses in that way.
  const GivenArray* near = behind < nearby ? &*std::prev(next) : nullptr;
  if (sort != Sort::padding && before < nearby &&
      (!near || (is_used(*next) && (!is_used(*near) || before < behind))))
    near = &*next;

  const bool is_in_no_array = sort == Sort::padding || !state_.addresses().find(use.address);
  // A struct may hold a pointer in a form that no scan finds, and so reach another array rightly.
  const bool looks_like_overrun =
      near ? is_used(*near) && (writes || !takes_struct(launch_)) : !takes_struct(launch_);
  if (!is_in_no_array && (!looks_like_overrun || !has_only_its_arguments(read))) return std::nullopt;
  if (!writes && rules_.is_library && sort == Sort::padding) return std::nullopt;

  BadAccess access;
  if (near) {
    access = access_to(*near, use.lowest);
    access.bytes = use.end - use.lowest;
  } else if (const auto wrapped = as_wrapped_offset(arrays_, use.lowest)) {
    access = *wrapped;
  } else {
    access.problem = BadAccess::Problem::elsewhere;
  }
  if (!writes && rules_.is_library) access.proof = Proof::suspected;
  return access;
}

std::optional<SeenBadAccess> LaunchZones::unwritten_read_of(const GivenArray& array) const {
  const patches::ZoneUse& reads = zone_at(array.bytes.begin).reads;
  if (!array.tensor || !array.tensor->is_new || reads.came_first == 0 ||
      element_of(*array.tensor).sort != ElementType::Sort::floating ||
      history_.written_unlisted.missing(array.bytes) != std::vector{array.bytes})
    return std::nullopt;
  BadAccess access = access_to(array, reads.address);
  access.problem = BadAccess::Problem::unwritten;
  access.proof = Proof::none;
  access.reads = true;
  access.memory = array.allocation;
  access.start = array.bytes.begin - state_.memory(array.allocation)->address;
  access.index = index_text(*array.tensor, access.offset / element_of(*array.tensor).size);
  return SeenBadAccess{access, reads.instruction};
}

std::vector<SeenBadAccess> LaunchZones::bad_accesses(const ReadAddress& read) {
  std::vector<SeenBadAccess> found;
  for (const bool writes : {true, false})
    for (const patches::Zone& seen : table_) {
      const patches::ZoneUse& use = use_of(seen, writes);
      const Zone& zone = zones_.at(seen.begin);
      if (use.is_seen == 0 || zone.sort == Sort::given || zone.sort == Sort::foreign) continue;
      std::optional<BadAccess> access =
          zone.sort == Sort::freed ? BadAccess() : judge_stray(use, zone.sort, writes, read);
      if (!access && writes) history_.written_unlisted.add({use.lowest, use.end});
      if (!access) continue;
      if (zone.sort == Sort::freed) {
        access->problem = BadAccess::Problem::freed;
        access->argument = zone.argument;
      }
      (writes ? access->writes : access->reads) = true;
      // An overrun that goes on behind the padding is one.
      BadAccess* const last = found.empty() ? nullptr : &found.back().access;
      if (last && last->writes == writes && last->argument == access->argument && last->bytes != 0 &&
          access->bytes != 0 && last->offset > 0 && access->offset > 0)
        last->bytes = access->offset + access->bytes - last->offset;
      else
        found.push_back({std::move(*access), use.instruction});
    }
  for (const GivenArray& array : arrays_)
    if (auto unwritten = rules_.finds_unwritten ? unwritten_read_of(array) : std::nullopt)
      found.push_back(std::move(*unwritten));
  return found;
}

}  // namespace clrepro::cuda

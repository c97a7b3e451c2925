#include "analysis/explain/chain.h"

#include <cstring>

#include "format/limits.h"
#include "model/editing/isolated_launch.h"
#include "model/memory/numbers.h"
#include "model/memory/rounding.h"
#include "model/state/callers.h"
#include "model/state/kernel_arguments.h"

namespace clrepro {
namespace {

// Each step takes two replays.
constexpr std::size_t most_launches = 3;
constexpr Seconds patience{4};
constexpr std::uint64_t most_snapshot_bytes = std::uint64_t{1} << 30;
constexpr std::size_t most_watched_launches = 256;

/// What a work-item has read.
struct Input {
  MemoryAccess read;
  std::string bytes;
  double rarity = 1;  ///< the share of the array's numbers that are as far out as its first, on its side
};

ChainStep step_for(const Input& input) {
  constexpr std::uint64_t most_numbers = 16;
  const std::string numbers = numbers_text(input.bytes, input.read.type, most_numbers);
  return {.read = input.read,
          .value = input.bytes.size() > input.read.type.size ? "(" + numbers + ")" : numbers};
}

double rarity_of(std::string_view memory, const std::string& value, ElementType type) {
  if (type.sort == ElementType::Sort::unknown || value.size() < type.size) return 1;
  const double own = number_at(value.data(), type);
  const std::size_t count = memory.size() / type.size;
  std::size_t below = 0;
  std::size_t above = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double other = number_at(&memory[i * type.size], type);
    below += other <= own ? 1 : 0;
    above += other >= own ? 1 : 0;
  }
  return static_cast<double>(std::min(below, above)) / static_cast<double>(count);
}

/// The only input, the only one that is the bad index itself, or the only outlier in its array; null if there
/// is none.
const Input* clear_cause(const std::vector<Input>& inputs, std::optional<std::int64_t> index) {
  if (inputs.size() < 2) return inputs.empty() ? nullptr : &inputs.front();
  const auto is_index = [&](const Input& input) {
    return index && input.bytes.size() == input.read.type.size &&
           number_at(input.bytes.data(), input.read.type) == static_cast<double>(*index);
  };
  if (std::ranges::count_if(inputs, is_index) == 1) return &*std::ranges::find_if(inputs, is_index);
  const Input& rarest = *std::ranges::min_element(inputs, {}, &Input::rarity);
  const auto is_ordinary = [&](const Input& other) {
    return &other == &rarest || other.rarity > 10 * rarest.rarity;
  };
  return rarest.rarity < 0.01 && std::ranges::all_of(inputs, is_ordinary) ? &rarest : nullptr;
}

/// Where the byte comes among those of the extent; nothing if it is not among them.
std::optional<std::uint64_t> packed_position(const Extent& extent, std::uint64_t byte) {
  if (byte < extent.start || byte >= extent.span()) return std::nullopt;
  byte -= extent.start;
  const std::uint64_t slice = extent.slices > 1 ? byte / extent.slice_pitch : 0;
  byte -= slice * extent.slice_pitch;
  const std::uint64_t row = extent.rows > 1 ? byte / extent.row_pitch : 0;
  byte -= row * extent.row_pitch;
  if (row >= extent.rows || byte >= extent.width) return std::nullopt;
  return (slice * extent.rows + row) * extent.width + byte;
}

struct Byte {
  ObjectId root{};
  std::uint64_t offset = 0;
};

/// What may have written a byte last.
struct Writers {
  const Call* transfer = nullptr;  ///< or the call that made the memory with contents
  std::size_t transfer_position = 0;
  std::uint64_t packed = 0;          ///< the byte's place in that transfer's data
  std::optional<Byte> source;        ///< of a copy
  std::set<std::uint64_t> launches;  ///< the latest after the transfer
  bool is_complete = true;           ///< nothing else can have written it since the transfer
};

Writers writers_of(const Trace& trace, Byte byte, std::size_t end) {
  Writers writers;
  KernelSources sources(*trace.store);
  const State last =
      fold(trace, StoredPointers::ignored, [&](std::size_t position, const Call& call, const State& state) {
        if (position >= end || call.failed()) return;
        if (call.result.id() == byte.root && call.find(Role::pointer).is<Host>())
          writers = {&call, position, byte.offset};
        const std::vector<MemoryUse> uses =
            call.row().is_command() ? state.uses(call) : std::vector<MemoryUse>();
        for (const MemoryUse& use : uses) {
          const Memory* const memory = state.memory(use.object);
          const auto packed = memory && memory->root == byte.root && use.writes
                                  ? packed_position(use.extent, byte.offset - memory->offset_in_root)
                                  : std::nullopt;
          if (!packed) continue;
          if (call.row().trait == Trait::launch) {
            const auto* definition =
                state.kernel_of(call) ? sources.find(state, *state.kernel_of(call)) : nullptr;
            if (definition && use.argument < definition->parameters.size() &&
                definition->parameters[use.argument].constant)
              continue;
            writers.is_complete &=
                call.meaning() == Meaning::launch && writers.launches.size() < most_watched_launches;
            writers.launches.insert(call.index);
            if (writers.launches.size() > most_watched_launches)
              writers.launches.erase(writers.launches.begin());
            continue;
          }
          writers = {&call, position, *packed};
          for (const MemoryUse& read : uses)
            if (const Memory* from = read.reads && !read.writes ? state.memory(read.object) : nullptr)
              read.extent.for_each_run(*packed, 1, [&](std::uint64_t offset, std::uint64_t) {
                writers.source = {from->root, from->offset_in_root + offset};
              });
        }
      });
  // The host may write such memory at any time.
  const Memory& memory = *last.memory(byte.root);
  writers.is_complete &= !memory.lent && memory.address == 0;
  return writers;
}

class Follower {
 public:
  Follower(const Inquiry& inquiry, const MemoryAccess& access)
      : inquiry_(inquiry), trace_(inquiry.trace), chain_{.guilty = {access}} {}

  Chain run(bool is_about_value) {
    const auto began = std::chrono::steady_clock::now();
    std::optional<Input> input = look_into(chain_.guilty, is_about_value);
    for (std::size_t launches = 0; input && inquiry_.may_run();) {
      const std::optional<MemoryAccess> write = find_writer(*input);
      const bool has_time = launches == 0 || std::chrono::steady_clock::now() - began < patience;
      if (!write || ++launches == most_launches || !has_time) break;
      TracedLaunch writer{*write};
      input = look_into(writer, true);
      if (launches == 1) chain_.writer = std::move(writer);
    }
    return std::move(chain_);
  }

 private:
  std::optional<Input> look_into(TracedLaunch& traced, bool is_about_value) {
    const std::uint64_t call = traced.access.launch;
    const IsolatedLaunch isolated(trace_, position_of_call(trace_, call).value());
    RunOptions options{.place = inquiry_.options.place};
    std::uint64_t bytes = 0;
    for (const auto& [object, size] : isolated.memory()) {
      bytes += size;
      if (bytes <= most_snapshot_bytes) options.memory.push_back({call, object});
    }
    const AccessReport report =
        inquiry_
            .accesses({.launches = {call}, .traced = traced.access, .traces_value = is_about_value}, options)
            .value();
    const ReadMemory read = memory_before(report.run, call);
    traced.alone = isolated.with(read);

    std::vector<Input> inputs;
    for (const MemoryAccess& access : report.inputs) {
      const Memory& memory = *state_.memory(access.memory);
      const std::string whole = read(memory.root).value_or("");
      const std::uint64_t at = memory.offset_in_root + access.start + access.offset;
      if (at + access.bytes > whole.size()) return std::nullopt;
      Input& input = inputs.emplace_back(Input{access, whole.substr(at, access.bytes)});
      std::uint32_t first_bytes = 0;
      std::memcpy(&first_bytes, input.bytes.data(), std::min(input.bytes.size(), sizeof first_bytes));
      traced.depends_on_other_work_items |= access.first_bytes.value_or(first_bytes) != first_bytes;
      if (report.inputs.size() > 1) input.rarity = rarity_of(whole, input.bytes, access.type);
    }
    if (&traced == &chain_.guilty && !traced.depends_on_other_work_items && !report.has_more_inputs)
      std::ranges::transform(inputs, std::back_inserter(chain_.inputs), step_for);
    const Input* const cause =
        traced.depends_on_other_work_items || report.has_more_inputs
            ? nullptr
            : clear_cause(inputs, is_about_value ? std::nullopt : std::optional(traced.access.element()));
    return cause ? std::optional(*cause) : std::nullopt;
  }

  ChainStep& add_step(const Input& input, const Call* writer) {
    ChainStep& step = chain_.steps.emplace_back(step_for(input));
    if (!writer) return step;
    step.call = writer->index;
    step.function = writer->row().name;
    step.caller = site_of_call(trace_, writer->index);
    return step;
  }

  /// Adds the steps up to the next launch, and returns its write.
  std::optional<MemoryAccess> find_writer(const Input& input) {
    const Memory& memory = *state_.memory(input.read.memory);
    Byte byte{memory.root, memory.offset_in_root + input.read.start + input.read.offset};
    const bool is_first = chain_.steps.empty();
    bool was_left_by_launches = false;
    std::size_t end = position_of_call(trace_, input.read.launch).value();
    for (bool is_copied = false;; is_copied = true) {
      const Writers writers = writers_of(trace_, byte, end);
      const AccessReport report =
          writers.launches.empty()
              ? AccessReport{.run = {.outcome = {.signature = {.kind = OutcomeKind::ok}}}}
              : inquiry_
                    .accesses({.launches = writers.launches,
                               .ends_at_fault = false,
                               .watched = std::pair(byte.root, byte.offset)},
                              {.place = inquiry_.options.place})
                    .value();
      const bool has_seen_all = report.unchecked.empty() && report.obstacle().empty();
      if (report.writer && has_seen_all) {
        ChainStep& step = add_step(input, call_numbered(trace_, report.writer->launch));
        step.write = report.writer;
        step.was_copied = is_copied;
        if (is_first) chain_.value = input.bytes;
        if (is_first) chain_.byte_in_root = byte.offset;
        return report.writer;
      }
      was_left_by_launches |= !writers.launches.empty();
      const Call* const transfer = has_seen_all && writers.is_complete ? writers.transfer : nullptr;
      if (transfer || !is_copied) add_step(input, transfer).was_copied = is_copied;
      if (!transfer) return std::nullopt;
      chain_.steps.back().is_copy = writers.source.has_value();
      if (!writers.source) {
        if (is_first) chain_.is_as_uploaded = was_sent(*transfer, writers.packed, input.bytes);
        // On a right driver one of those launches might have replaced it.
        if (was_left_by_launches && chain_.is_as_uploaded == true) chain_.is_as_uploaded.reset();
        return std::nullopt;
      }
      byte = *writers.source;
      end = writers.transfer_position;
    }
  }

  /// Nothing if the call does not hold the bytes.
  std::optional<bool> was_sent(const Call& upload, std::uint64_t packed, const std::string& bytes) const {
    const auto* const host = upload.find(Role::pointer).get<Host>();
    const std::uint64_t size = host && upload.meaning() != Meaning::unmap ? (*host)->contents.data_size() : 0;
    if (size < packed + bytes.size() || size > max_whole_size) return std::nullopt;
    // A later write to a part of the value would not be among the steps.
    const std::string sent = trace_.store->read((*host)->contents).substr(packed, bytes.size());
    return sent == bytes ? std::optional(true) : sent[0] != bytes[0] ? std::optional(false) : std::nullopt;
  }

  const Inquiry& inquiry_;
  const Trace& trace_;
  const State state_ = state_of(trace_);
  Chain chain_;
};

}  // namespace

Chain follow_chain(const Inquiry& inquiry, const BadAccess& access) {
  return Follower(inquiry, access).run(false);
}

Chain follow_value(const Inquiry& inquiry, const MemoryAccess& write) {
  return Follower(inquiry, write).run(true);
}

}  // namespace clrepro

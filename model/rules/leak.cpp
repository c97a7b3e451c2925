// Objects that are made, used and never released again and again use up the memory in the end.
#include <fmt/core.h>

#include "format/text.h"
#include "model/api.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

constexpr std::uint64_t fewest_buffers = 8;
constexpr std::uint64_t fewest_objects = 1000;

bool ran_out_of_memory(const Signature& ending) {
  if (ending.kind == OutcomeKind::api_error) return ending.status().is_out_of_memory;
  return ending.text.find("alloc") != std::string::npos ||
         ending.text.find("out of memory") != std::string::npos;
}

class Leak : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    if (!scan.outcome().failed() || call.failed()) return;
    for (const MemoryUse& use : scan.uses)
      if (use.reads) last_use_[use.object] = call.index;
    last_call_ = &call;
  }

  void end(Scan& scan) override {
    if (!last_call_) return;
    if (report_if_too_large(scan, Counted::finished_objects)) return;
    // Memory that has only been loaded so far may be for work that is still to come, so it proves no leak.
    if (!api_of(scan.trace.metadata).traits.pools_memory)
      report_if_too_large(scan, Counted::unread_memory_too);
  }

 private:
  enum class Counted : std::uint8_t { finished_objects, unread_memory_too };

  struct Heap {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    const Call* first = nullptr;
  };

  bool report_if_too_large(Scan& scan, Counted counted) const {
    const Heap heap = largest_heap(scan, counted);
    const Metadata& metadata = scan.trace.metadata;
    const std::uint64_t address_space = metadata.application.memory_limit;
    std::uint64_t room = metadata.device() ? limit_of(*metadata.device(), Limit::global_memory) : 0;
    if (address_space != 0) room = room == 0 ? address_space : std::min(room, address_space);
    const bool fills_memory = heap.count >= fewest_buffers && room != 0 && heap.bytes >= room / 4;
    const bool ran_out = ran_out_of_memory(scan.outcome().signature);
    const bool is_limited = address_space != 0 && heap.bytes >= address_space / 2;
    if (!(fills_memory && (ran_out || is_limited)) && !(ran_out && heap.count >= fewest_objects))
      return false;
    const std::string size = heap.bytes == 0 ? "" : fmt::format(", {} in all,", human_size(heap.bytes));
    // Small objects may be many without being what used the memory up, and a CUDA framework keeps its
    // allocations on purpose.
    const bool is_proven =
        fills_memory && counted == Counted::finished_objects && !api_of(metadata).traits.pools_memory;
    scan.report(
        {.kind = FindingKind::leak,
         .text = fmt::format("{} objects{} were never released, until memory ran out{}; {} made the first",
                             with_commas(heap.count), size,
                             address_space != 0 ? " under a limit of " + human_size(address_space) : "",
                             call_text(*heap.first)),
         .proof = is_proven ? Proof::proven : Proof::suspected,
         .call = heap.first->index},
        Harm::failure);
    return true;
  }

  /// Of the objects that one function made. Memory that was read after the newest was made is still in use.
  Heap largest_heap(const Scan& scan, Counted counted) const {
    std::map<FunctionId, Heap> heaps;
    for (const ObjectType type :
         {ObjectType::memory, ObjectType::shared_memory, ObjectType::event, ObjectType::kernel,
          ObjectType::program, ObjectType::queue, ObjectType::context}) {
      const std::vector<ObjectId> held = scan.state.held(type);
      const Call* newest = held.empty() ? nullptr : maker_of(scan.trace, scan.state, held.back());
      for (const ObjectId id : held) {
        const Memory* memory = scan.state.memory(id);
        const Call* maker = maker_of(scan.trace, scan.state, id);
        const auto used = last_use_.find(id);
        if (!maker || !newest) continue;
        const bool is_left_out =
            used == last_use_.end() ? counted == Counted::finished_objects : used->second > newest->index;
        if (memory && is_left_out) continue;
        Heap& heap = heaps.try_emplace(maker->function, Heap{.first = maker}).first->second;
        ++heap.count;
        heap.bytes += memory && memory->parent == ObjectId{} ? memory->size : 0;
      }
    }
    Heap largest;
    for (const auto& [function, heap] : heaps)
      if (std::pair(heap.bytes >> 20, heap.count) > std::pair(largest.bytes >> 20, largest.count))
        largest = heap;
    return largest;
  }

  std::unordered_map<ObjectId, std::uint64_t> last_use_;
  const Call* last_call_ = nullptr;
};

}  // namespace

std::unique_ptr<Rule> leak() { return std::make_unique<Leak>(); }

}  // namespace clrepro::rules

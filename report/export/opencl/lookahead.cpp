#include "report/export/opencl/lookahead.h"

#include <algorithm>

#include "format/opencl/opencl.h"
#include "model/api.h"

namespace clrepro::c {
namespace {

constexpr std::uint64_t largest_block = std::uint64_t{1} << 46;
constexpr std::uint64_t largest_answer = 16 << 20;

void note_calls(const Trace& trace, Lookahead& lookahead) {
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (const auto set = call.as<Meaning::set_user_event>())
      lookahead.fails_an_event |= set[Role::execution_status].number() != CL_COMPLETE;
    for (const Param& param : call.row().params)
      if (param.kind == Kind::out && param.count >= 0)
        lookahead.longest_answer =
            std::max(lookahead.longest_answer, call.args[param.count].number() * param.width);
  });
  lookahead.longest_answer = std::min(lookahead.longest_answer, largest_answer);
}

void choose_checked(const Trace& trace, Lookahead& lookahead) {
  if (trace.metadata.outcome.kind() != OutcomeKind::wrong_result) return;
  State state(trace.metadata);
  Contents contents(*trace.store);
  std::unordered_map<std::uint64_t, MemoryUse> sources;
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    state.apply(position, *trace.steps[position]);
    if (const Call* call = call_at(trace, position)) {
      contents.see(state, *call);
      if (const auto source = source_of_read(state, *call)) sources[call->index] = *source;
    }
    const auto* read = std::get_if<Readback>(trace.steps[position].get());
    if (!read || !read->kept || read->range->contents.data_size() == 0) continue;
    const auto source =
        sources.contains(read->call) ? sources[read->call] : source_of_read(state, *read->range);
    lookahead.checked[read] = source ? contents.result_type(state, *source) : ResultType{};
  }
  const auto unmarked = [&](const auto& entry) { return entry.first->call != trace.metadata.outcome.call; };
  if (!std::ranges::all_of(lookahead.checked, unmarked)) std::erase_if(lookahead.checked, unmarked);
}

void measure_blocks(const Trace& trace, Lookahead& lookahead) {
  for (const auto& step : trace.steps) {
    if (const auto* read = std::get_if<Readback>(step.get()); read && !lookahead.checked.contains(read))
      continue;
    const auto* call = std::get_if<Call>(step.get());
    for_each_value(*step, [&](const Value& value) {
      const auto* host = value.get<Host>();
      if (!host) return;
      Lookahead::Block& block = lookahead.blocks[(*host)->block];
      const Extent& extent = (*host)->extent;
      // A driver may copy the padding behind a new image's last row and slice.
      const std::uint64_t padded =
          call && call->row().made == ObjectType::memory
              ? std::max(extent.rows * extent.row_pitch, extent.slices * extent.slice_pitch)
              : 0;
      block.size =
          std::min(std::max(block.size, (*host)->offset + std::max(extent.span(), padded)), largest_block);
      block.backs_object |=
          call && call->row().made == ObjectType::memory && api_of(*call).shape_of(*call).lent;
      ++block.mentions;
    });
  }
  for (const auto& [id, block] : lookahead.blocks) lookahead.block_bytes += block.size;
}

void find_unwritten(const Trace& trace, Lookahead& lookahead) {
  std::unordered_set<ObjectId> fresh;
  lookahead.last_state =
      fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
        if (call.failed()) return;
        if (const auto creation = call.as<Meaning::make_buffer>();
            creation && creation[Role::pointer].is<Null>())
          fresh.insert(call.result.id());
        for (const MemoryUse& use : state.uses(call)) {
          const Memory* memory = state.memory(use.object);
          if (!memory || !fresh.contains(memory->root)) continue;
          if (use.reads) lookahead.read_unwritten.insert(memory->root);
          if (use.writes && use.extent.packed_size() == state.memory(memory->root)->size)
            fresh.erase(memory->root);
        }
      });
}

/// The buffer whose guard was hit, or all of them where the outcome does not say.
void choose_guarded(const Trace& trace, Lookahead& lookahead) {
  const Outcome& outcome = trace.metadata.outcome;
  if (outcome.kind() != OutcomeKind::out_of_bounds && !outcome.guard) return;
  ObjectId guilty{};
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (call.meaning() == Meaning::make_buffer && !call.failed() && call.result.is<Handle>())
      lookahead.guarded.insert(call.result.id());
    if (!outcome.guard || call.meaning() != Meaning::launch ||
        call.index != (outcome.launch ? outcome.launch : outcome.call))
      return;
    for (const MemoryUse& use : state.uses(call))
      if (use.argument == outcome.guard->argument) guilty = state.memory(use.object)->root;
  });
  if (lookahead.guarded.contains(guilty)) lookahead.guarded = {guilty};
}

void follow_threads(const Trace& trace, Lookahead& lookahead) {
  struct Level {
    std::size_t position;
    Lookahead::CallbackUse* callback;  // null for a call
  };
  std::unordered_map<ThreadId, std::vector<Level>> levels;
  std::set<ThreadId> in_calls;
  std::unordered_map<ObjectId, std::size_t> last_use;  // by a call that has returned
  const auto note_uses = [&](std::size_t position) {
    for_each_value(*trace.steps[position], [&](const Value& value) {
      if (value.id() != ObjectId{}) last_use[value.id()] = std::max(last_use[value.id()], position);
    });
  };
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    const Step& step = *trace.steps[position];
    const ThreadId thread = thread_of(step);
    std::vector<Level>& stack = levels[thread];
    if (std::holds_alternative<CallEnd>(step) || std::holds_alternative<CallbackEnd>(step)) {
      if (stack.empty()) continue;
      if (!stack.back().callback) note_uses(stack.back().position);
      stack.pop_back();
      if (stack.empty()) in_calls.erase(thread);
    } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
      Lookahead::CallbackUse& use = lookahead.callbacks[begin->callback];
      if (!use.begin) use.begin = position;
      stack.push_back({position, &use});
    } else if (!std::holds_alternative<Readback>(step) ||
               lookahead.checked.contains(std::get_if<Readback>(&step))) {
      if (Lookahead::CallbackUse* const use = stack.empty() ? nullptr : stack.back().callback) {
        use->acts = true;
        for_each_value(step, [&](const Value& value) {
          const auto last = last_use.find(value.id());
          if (last != last_use.end() && last->second > use->registered && last->second < *use->begin)
            use->follows = std::max(use->follows.value_or(0), last->second);
        });
      }
      const auto* call = std::get_if<Call>(&step);
      if (call && stack.empty() && !in_calls.empty()) lookahead.overlaps = true;
      if (call && stack.empty() && call->open) in_calls.insert(thread);
      call && call->open ? stack.push_back({position, nullptr}) : note_uses(position);
      if (const auto at = call ? call->row().find(Kind::callback) : std::nullopt;
          at && call->args[*at].is<Callback>())
        lookahead.callbacks.try_emplace(
            call->args[*at].id(), Lookahead::CallbackUse{call, call->row().params[*at].notify, position});
    }
  }
}

/// Contexts, queues and builds are slow to make again, but what a round uses up must be made in it.
void find_repeatable(const Trace& trace, Lookahead& lookahead) {
  std::vector<std::pair<std::size_t, std::size_t>> used_up;  // where, and where it was made
  bool overlapped = false;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    const Function& row = call.row();
    const bool slow =
        row.made == ObjectType::context || row.made == ObjectType::queue || row.trait == Trait::build;
    overlapped |= call.open && !slow && row.trait != Trait::wait;
    if (slow && !call.open && !overlapped) lookahead.repeat_from = position + 1;
    for (std::size_t i = 0; i < row.params.size(); ++i) {
      const Param& param = row.params[i];
      const bool once = param.access == Access::releases ||
                        (param.access == Access::changes && param.type != ObjectType::kernel);
      const Object* object = once ? lookahead.last_state.object(call.args[i].id()) : nullptr;
      if (object && object->made_at) used_up.emplace_back(position, *object->made_at);
    }
  });
  std::ranges::reverse(used_up);
  for (const auto& [position, origin] : used_up)
    if (position >= lookahead.repeat_from) lookahead.repeat_from = std::min(lookahead.repeat_from, origin);
}

}  // namespace

Lookahead::Lookahead(const Trace& trace) {
  for (const auto part : {note_calls, choose_checked, measure_blocks, find_unwritten, choose_guarded,
                          follow_threads, find_repeatable})
    part(trace, *this);
}

void Lookahead::add_loops(const Trace& trace, std::vector<Loop> found) {
  loops = std::move(found);
  for (const Loop& loop : loops)
    for (std::size_t position = loop.first; position < loop.at(1); ++position)
      for_each_value(*trace.steps[position], [&](const Value& value) {
        const auto block = blocks.find(value.id());
        if (block == blocks.end()) return;
        if (loop.locals.contains(block->first))
          block_bytes += block->second.size * (loop.rounds - 1);
        else
          ++block->second.mentions;  // by the next round, so it is never freed
      });
}

}  // namespace clrepro::c

#include "model/cuda/isolation.h"

#include "model/cuda/calls.h"
#include "model/state/suspects.h"

namespace clrepro::cuda {
namespace {

/// A framework may take most of the GPU as one allocation. Of a larger one, this much around each pointer is
/// saved.
constexpr std::uint64_t widest_window = std::uint64_t{256} << 20;

void drop_from(Draft& draft, const Trace& trace, std::size_t first) {
  for (std::size_t position = first; position < trace.steps.size(); ++position) draft.drop(position);
}

Call upload_to(const Host& destination, const Value& contents) {
  return make_call(Row::MemcpyHtoD,
                   {{Role::destination_pointer, destination},
                    {Role::source_pointer,
                     Host({.block = plain_host, .extent = destination->extent, .contents = contents})},
                    {Role::size, Number{destination->extent.width}}});
}

Draft draft_up_to(const Trace& trace, std::size_t launch) {
  Draft draft(trace);
  drop_from(draft, trace, launch + 1);
  draft.edit(launch).open = false;
  return draft;
}

}  // namespace

Isolation::Isolation(const Trace& trace, std::size_t launch)
    : trace_(trace), launch_(launch), state_(state_of(trace, StoredPointers::ignored, launch)) {
  const Call& call = *call_at(trace, launch);
  for (const Value& argument : call.find(Role::arguments).items()) reach(argument, nullptr);
  const Kernel* kernel = state_.kernel_of(call);
  for (const ObjectId id : state_.held(ObjectType::shared_memory))
    if (kernel && maker_of(trace, state_, id)->find(Role::program).id() == kernel->program) reach(id, 0);
}

void Isolation::reach(const Value& data, const ChunkStore* store) {
  for (const auto& [allocation, offset] : state_.addresses().scan(data, store)) reach(allocation, offset);
}

void Isolation::reach(ObjectId allocation, std::uint64_t offset) {
  const std::uint64_t size = state_.memory(allocation)->size;
  const std::uint64_t begin = size <= widest_window ? 0 : offset - offset % widest_window;
  const std::uint64_t end = std::min(size, begin + 2 * widest_window);
  Window& window = reached_.try_emplace(allocation, Window{begin, end}).first->second;
  if (!window.contents.is<Null>()) return;
  window.begin = std::min(window.begin, begin);
  window.end = std::max(window.end, end);
}

Host Isolation::pointer_to(ObjectId allocation, const Window& window) const {
  return Host({.block = allocation,
               .offset = window.begin,
               .address = state_.memory(allocation)->address + window.begin,
               .extent = Extent::linear(window.end - window.begin)});
}

// Each round reads what the pointers in the last one's data lead to.
bool Isolation::take_snapshot(const Observe& observe) {
  constexpr int most_rounds = 4;
  for (int round = 0; round < most_rounds; ++round) {
    Trace probe = before_launch(trace_, launch_);
    probe.append(make_call(Row::CtxSynchronize));
    std::vector<Window*> asked;
    for (auto& [allocation, window] : reached_) {
      if (!window.contents.is<Null>() || window.end <= window.begin) continue;
      const Host source = pointer_to(allocation, window);
      probe.append(make_call(Row::MemcpyDtoH, {{Role::destination_pointer,
                                                Host({.block = plain_host, .extent = source->extent})},
                                               {Role::source_pointer, source},
                                               {Role::size, Number{source->extent.width}}}));
      asked.push_back(&window);
    }
    if (asked.empty()) break;
    probe.metadata.outcome = {};
    const auto observed = observe(probe, asked.size());
    if (!observed) return false;
    std::vector<const Readback*> reads;
    for (const auto& step : observed->steps)
      if (const auto* read = std::get_if<Readback>(step.get())) reads.push_back(read);
    if (reads.size() < asked.size()) return false;
    for (std::size_t i = reads.size() - asked.size(); Window * window : asked) {
      window->contents = reads[i++]->range->contents;
      observed->store->for_each_piece(window->contents, [&](std::uint64_t, std::string_view piece) {
        if (window->contents.is<Blob>()) trace_.store->put_chunk(piece);
      });
    }
    for (const Window* window : asked) reach(window->contents, trace_.store.get());
  }
  return true;
}

void Isolation::apply(Draft& draft, Allocations allocations) const {
  std::vector<bool> kept(trace_.steps.size());
  const auto keep = [&](ObjectId id) {
    for (const std::size_t position : state_.history(id)) kept[position] = true;
  };
  const auto keep_with_module = [&](ObjectId id) {
    keep(id);
    const Call* maker = maker_of(trace_, state_, id);
    if (!maker) return;
    keep(maker->find(Role::program).id());
    if (maker->row().has(Role::queue)) draft.edit(*state_.object(id)->made_at).replace(Role::queue, Null{});
  };
  keep_with_module(call_at(trace_, launch_)->find(Role::kernel).id());
  for (const ObjectId id : state_.held(ObjectType::shared_memory))
    if (allocations == Allocations::all_alive || reached_.contains(id)) keep_with_module(id);
  // An argument holds a texture as a number, which a scan cannot tell from any other.
  for (const ObjectType type : {ObjectType::sampler, ObjectType::memory})
    for (const ObjectId id : state_.held(type)) keep(id);
  for_each_call(trace_, [&](std::size_t position, const Call& call) {
    const bool fills_array = call.find(Role::destination_memory).is<Handle>() &&
                             call.find(Role::source_pointer).id() == plain_host;
    if (position < launch_ && fills_array) {
      draft.edit(position).replace(Role::queue, Null{});
      kept[position] = true;
    }
    if (position < launch_ && row_of(call) == Row::CtxSetLimit) kept[position] = true;
  });
  kept[launch_] = true;
  draft.keep_only(kept);

  Call& launch = draft.edit(launch_);
  launch.replace(Role::queue, Null{});
  launch.open = false;
  for (const auto& [allocation, window] : reached_)
    if (!window.contents.is<Null>())
      draft.insert(launch_, upload_to(pointer_to(allocation, window), window.contents));
}

std::vector<KernelArgument> arguments_of_launch(const Trace& alone) {
  const std::size_t launch = last_launch_of(alone);
  KernelSources sources(*alone.store);
  return arguments_of(state_of(alone, StoredPointers::ignored, launch), *call_at(alone, launch), sources);
}

std::optional<std::string> snapshot_of(const Trace& alone, const KernelArgument& argument) {
  std::string bytes;
  for_each_call(alone, [&](std::size_t, const Call& call) {
    const HostRange* const to = pointer_of(call, Role::destination_pointer);
    if (!to || to->block != argument.memory || row_of(call) != Row::MemcpyHtoD) return;
    alone.store->for_each_piece(
        pointer_of(call, Role::source_pointer)->contents, [&](std::uint64_t from, std::string_view piece) {
          if (const std::uint64_t skipped = argument.offset + bytes.size() - to->offset - from;
              skipped < piece.size())
            bytes += piece.substr(skipped, argument.size - bytes.size());
        });
  });
  return bytes.size() == argument.size ? std::optional(std::move(bytes)) : std::nullopt;
}

Trace with_upload(const Trace& alone, const KernelArgument& argument, std::string_view bytes) {
  Draft draft(alone);
  const Host destination({.block = argument.memory,
                          .offset = argument.offset,
                          .address = argument.address,
                          .extent = Extent::linear(bytes.size())});
  draft.insert(last_launch_of(alone), upload_to(destination, draft.store().put(bytes)));
  return draft.finish();
}

Trace before_launch(const Trace& trace, std::size_t launch) {
  Draft draft(trace);
  drop_from(draft, trace, launch);
  return draft.finish();
}

Trace up_to_launch(const Trace& trace, std::size_t launch) { return draft_up_to(trace, launch).finish(); }

Trace without_other_launches(const Trace& trace, std::size_t launch) {
  Draft draft = draft_up_to(trace, launch);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    const bool restores = call.meaning() == Meaning::copy && trace.metadata.is_restore(call.index);
    if (position < launch && (call.meaning() == Meaning::launch || restores)) draft.drop(position);
  });
  return draft.finish();
}

}  // namespace clrepro::cuda

#include "model/cuda/isolation.h"

#include "model/cuda/calls.h"
#include "model/state/suspects.h"

namespace clrepro::cuda {
namespace {

/// A framework may take most of the GPU as one allocation. Of a larger one, this much around each pointer is
/// saved.
constexpr std::uint64_t widest_window = std::uint64_t{256} << 20;

/// Of what lies behind a tensor, for a kernel that reads past its end.
constexpr std::uint64_t tensor_margin = 64 << 10;

/// Each reads what the pointers in the last one's data lead to.
constexpr int most_rounds = 4;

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

Call read_of(const Host& source) {
  return make_call(Row::MemcpyDtoH,
                   {{Role::destination_pointer, Host({.block = plain_host, .extent = source->extent})},
                    {Role::source_pointer, source},
                    {Role::size, Number{source->extent.width}}});
}

Host bytes_of(const KernelArgument& argument) {
  return Host({.block = argument.memory,
               .offset = argument.offset,
               .address = argument.address,
               .extent = Extent::linear(argument.size)});
}

Draft draft_up_to(const Trace& trace, std::size_t launch) {
  Draft draft(trace);
  drop_from(draft, trace, launch + 1);
  draft.edit(launch).open = false;
  return draft;
}

}  // namespace

Isolation::Isolation(const Trace& trace, std::size_t launch, State state)
    : trace_(trace), launch_(launch), state_(std::move(state)) {
  const Call& call = *call_at(trace, launch);
  const std::vector<Tensor> tensors = tensors_of(call);
  for (const Value& argument : call.find(Role::arguments).items())
    for (const AlignedWord& word : words_in(argument.text())) {
      const auto pointer = state_.addresses().find(word.value);
      const auto tensor =
          std::ranges::find_if(tensors, [&](const Tensor& one) { return one.holds(word.value); });
      const auto first = tensor == tensors.end() ? std::nullopt : state_.addresses().find(tensor->address);
      if (first && tensor->bytes <= widest_window)
        reach(*first, tensor->bytes + tensor_margin);
      else if (pointer)
        reach_around(*pointer);
    }
  const Kernel* kernel = state_.kernel_of(call);
  for (const ObjectId id : state_.held(ObjectType::shared_memory))
    if (kernel && maker_of(trace, state_, id)->find(Role::program).id() == kernel->program)
      reach_around({id, 0});
}

void Isolation::reach_around(Addresses::Pointer pointer) {
  const std::uint64_t begin = pointer.offset - pointer.offset % widest_window;
  reach({pointer.allocation, begin}, 2 * widest_window);
}

void Isolation::reach(Addresses::Pointer first, std::uint64_t size) {
  std::uint64_t left = std::min(size, room_behind(state_, first));
  for (std::optional<Addresses::Pointer> next = first; next;) {
    const Memory& memory = *state_.memory(next->allocation);
    const std::uint64_t end = std::min(memory.size, next->offset + left);
    Window& window = reached_.try_emplace(next->allocation, Window{next->offset, end}).first->second;
    if (next->offset < window.begin || end > window.end)
      window = {std::min(window.begin, next->offset), std::max(window.end, end)};
    left -= end - next->offset;
    next = left > 0 ? state_.addresses().find(memory.address + memory.size) : std::nullopt;
  }
}

Host Isolation::pointer_to(ObjectId allocation, const Window& window) const {
  return Host({.block = allocation,
               .offset = window.begin,
               .address = state_.memory(allocation)->address + window.begin,
               .extent = Extent::linear(window.end - window.begin)});
}

std::vector<Host> Isolation::unread() const {
  std::vector<Host> ranges;
  for (const auto& [allocation, window] : reached_)
    if (rounds_ < most_rounds && window.contents.is<Null>() && window.begin < window.end)
      ranges.push_back(pointer_to(allocation, window));
  return ranges;
}

void Isolation::take(const std::vector<Value>& contents) {
  std::vector<Addresses::Pointer> stored;
  for (std::size_t i = 0; const Host& range : unread()) {
    const Value& bytes = reached_.at(range->block).contents = contents.at(i++);
    for (const auto& [allocation, offset] : state_.addresses().scan(bytes, trace_.store.get()))
      stored.push_back({allocation, offset});
  }
  ++rounds_;
  // After the last round, a window that grew would lose its contents.
  for (const Addresses::Pointer pointer : stored)
    if (rounds_ < most_rounds || !reached_.contains(pointer.allocation)) reach_around(pointer);
}

bool Isolation::take_snapshot(const Observe& observe) {
  for (std::vector<Host> ranges = unread(); !ranges.empty(); ranges = unread()) {
    Trace probe = before_launch(trace_, launch_);
    probe.append(make_call(Row::CtxSynchronize));
    for (const Host& range : ranges) probe.append(read_of(range));
    probe.metadata.outcome = {};
    const auto observed = observe(probe, ranges.size());
    if (!observed) return false;
    std::vector<Value> contents;
    for (const auto& step : observed->steps)
      if (const auto* read = std::get_if<Readback>(step.get())) contents.push_back(read->range->contents);
    if (contents.size() < ranges.size()) return false;
    contents.erase(contents.begin(), contents.end() - std::ssize(ranges));
    for (const Value& bytes : contents)
      observed->store->for_each_piece(bytes, [&](std::uint64_t, std::string_view piece) {
        if (bytes.is<Blob>()) trace_.store->put_chunk(piece);
      });
    take(contents);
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
  std::map<std::uint64_t, const Value*> uploads;  // by address
  for_each_call(alone, [&](std::size_t, const Call& call) {
    if (const HostRange* const to = pointer_of(call, Role::destination_pointer);
        to && row_of(call) == Row::MemcpyHtoD)
      uploads[to->address] = &pointer_of(call, Role::source_pointer)->contents;
  });
  std::string bytes;
  for (const auto& upload : uploads) {
    const std::uint64_t address = upload.first;
    if (argument.address + bytes.size() - address >= upload.second->data_size()) continue;
    alone.store->for_each_piece(*upload.second, [&](std::uint64_t from, std::string_view piece) {
      if (const std::uint64_t skipped = argument.address + bytes.size() - address - from;
          skipped < piece.size())
        bytes += piece.substr(skipped, argument.size - bytes.size());
    });
  }
  return bytes.size() == argument.size ? std::optional(std::move(bytes)) : std::nullopt;
}

Trace with_upload(const Trace& alone, const KernelArgument& argument, std::string_view bytes) {
  Draft draft(alone);
  draft.insert(last_launch_of(alone), upload_to(bytes_of(argument), draft.store().put(bytes)));
  return draft.finish();
}

Trace with_wrong_result_read(Trace trace) {
  const Outcome& wrong = trace.metadata.outcome;
  const auto launch = position_of_call(trace, wrong.launch);
  if (!launch) return trace;
  KernelSources sources(*trace.store);
  for (const KernelArgument& argument :
       arguments_of(state_of(trace, StoredPointers::ignored, *launch), *call_at(trace, *launch), sources)) {
    if (argument.memory == ObjectId{} || argument.address + wrong.offset.value_or(0) != wrong.fault_address)
      continue;
    Draft draft = draft_up_to(trace, *launch);
    draft.insert(*launch + 1, read_of(bytes_of(argument)));
    return draft.finish();
  }
  return trace;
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
    if (position < launch && (call.meaning() == Meaning::launch || restores || collective_of(call)))
      draft.drop(position);
  });
  return draft.finish();
}

}  // namespace clrepro::cuda

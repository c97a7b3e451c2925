#include "model/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "model/dependencies.h"

namespace clrepro {

class Draft::Repair {
 public:
  explicit Repair(Draft& draft)
      : draft_(draft), base_(draft.base_), result_{base_.metadata, {}, base_.store} {}

  Trace run() {
    drop_unfinished();
    const Outcome& before = base_.metadata.outcome;
    Outcome& after = result_.metadata.outcome;
    after.call = after.launch = std::nullopt;
    std::uint64_t number = 0;
    auto inserted = draft_.inserted_.begin();
    for (std::size_t position = 0;; ++position) {
      for (; inserted != draft_.inserted_.end() && inserted->first == position; ++inserted)
        append(std::make_shared<const Step>(inserted->second));
      if (position == base_.steps.size()) break;
      const bool kept = take(position);
      if (!call_at(base_, position)) continue;
      if (kept && before.call == number) after.call = calls_ - 1;
      if (kept && before.launch == number) after.launch = calls_ - 1;
      ++number;
    }
    await_last_launch();
    return std::move(result_);
  }

 private:
  /// An open call, or a callback.
  struct Frame {
    bool kept = false;
    bool silent = false;  ///< inside a callback that no longer happens
    std::size_t position = 0;
  };

  void drop_unfinished() {
    for_each_call(base_, [&](std::size_t position, const Call& call) {
      if (call.failed() || !draft_.dropped_[position]) return;
      if (call.function == FunctionId::clSetUserEventStatus) gone_.insert(call.arg("event").id());
      if (call.function == FunctionId::clEnqueueUnmapMemObject) gone_.insert(call.arg("mapped_ptr").id());
    });
    gone_.erase(ObjectId{});
  }

  void append(std::shared_ptr<const Step> step) {
    if (const auto* call = std::get_if<Call>(step.get())) {
      arguments_.see(result_.steps.size(), *call);
      ++calls_;
    }
    result_.steps.push_back(std::move(step));
  }

  bool any_gone(const std::vector<ObjectId>& ids) const {
    return std::ranges::any_of(ids, [&](ObjectId id) { return gone_.contains(id); });
  }

  /// False if the call has no point without the events that are gone.
  bool prune_wait_list(std::shared_ptr<const Step>& step) const {
    const auto* call = std::get_if<Call>(step.get());
    const auto is_gone = [&](const Value& event) { return gone_.contains(event.id()); };
    if (!call || std::ranges::none_of(call->arg(Role::wait_list).items(), is_gone)) return true;
    Call pruned = *call;
    const std::size_t at = *call->row().find(Role::wait_list);
    List& events = *pruned.args[at].get<List>();
    std::erase_if(events, is_gone);
    const bool empty = events.empty();
    pruned.args[call->row().params[at].count] = Number{events.size()};
    if (empty) pruned.args[at] = Null{};
    const bool needs_events = !call->row().find(Role::event);
    step = std::make_shared<const Step>(std::move(pruned));
    return !empty || !needs_events;
  }

  bool can_stay(std::shared_ptr<const Step>& step) {
    if (!prune_wait_list(step) || any_gone(used_by(*step))) return false;
    const auto* call = std::get_if<Call>(step.get());
    if (!call) return !std::holds_alternative<Readback>(*step);
    if (gone_.contains(call->result.id())) return false;
    if (const auto owed = retains_dropped_.find(object_of(*call, Access::releases));
        owed != retains_dropped_.end()) {
      retains_dropped_.erase(owed);
      return false;
    }
    const ObjectId kernel = object_of(*call, ObjectType::kernel);
    return !runs_kernel(*call) || draft_.shorter_kernels_ ||
           arguments_.of(kernel).size() >= base_arguments_.of(kernel).size();
  }

  void close(std::vector<Frame>& frames, std::shared_ptr<const Step> end) {
    if (frames.empty()) return;
    const Frame frame = frames.back();
    frames.pop_back();
    if (!frame.kept) return;
    const Call* call = call_at(result_, frame.position);
    if (!call || frame.position + 1 < result_.steps.size()) return append(std::move(end));
    Call closed = *call;
    closed.open = false;
    result_.steps.back() = std::make_shared<const Step>(std::move(closed));
  }

  bool take(std::size_t position) {
    const Step& original = *base_.steps[position];
    const auto edited = draft_.edited_.find(position);
    const bool changed = edited != draft_.edited_.end();
    auto step = changed ? std::make_shared<const Step>(edited->second) : base_.steps[position];
    std::vector<Frame>& frames = frames_[thread_of(original)];
    if (std::holds_alternative<CallEnd>(original) || std::holds_alternative<CallbackEnd>(original)) {
      close(frames, std::move(step));
      return false;
    }

    const Call* call = std::get_if<Call>(&original);
    const auto* begin = std::get_if<CallbackBegin>(&original);
    if (call) base_arguments_.see(position, *call);
    const bool silent =
        (!frames.empty() && frames.back().silent) || (begin && gone_.contains(begin->callback));
    const bool kept = !draft_.dropped_[position] && !silent && can_stay(step);
    if (begin || (call && call->open))
      frames.push_back({kept && (begin || std::get<Call>(*step).open), silent, result_.steps.size()});
    if (!kept || changed) {
      const auto still_made = kept ? made_by(*step) : std::vector<ObjectId>();
      for (const ObjectId made : made_by(original))
        if (std::ranges::count(still_made, made) == 0 && !is_root(made)) gone_.insert(made);
    }
    if (kept)
      append(std::move(step));
    else if (const ObjectId id = call ? object_of(*call, Access::retains) : ObjectId{}; id != ObjectId{})
      retains_dropped_.insert(id);
    return kept;
  }

  bool is_root(ObjectId id) const {
    return std::ranges::any_of(base_.metadata.devices, [&](const Device& device) {
      return device.platform == id || device.device == id;
    });
  }

  /// A program that returns at once gives a crash on a driver thread no time to happen.
  void await_last_launch() {
    if (base_.metadata.outcome.site != Site::driver_thread ||
        base_.metadata.outcome.kind() != OutcomeKind::crash)
      return;
    const Call* pending = nullptr;
    bool gated = false;
    for_each_call(result_, [&](std::size_t, const Call& call) {
      gated |= call.function == FunctionId::clCreateUserEvent || call.open;
      if (call.row().is_command() && !call.failed()) pending = &call;
      if (call.blocks() || call.function == FunctionId::clReleaseCommandQueue) pending = nullptr;
    });
    if (!pending || gated || !pending->status || !pending->arg(Role::queue).is<Handle>()) return;
    Call finish = make_call(FunctionId::clFinish, {{"command_queue", pending->arg(Role::queue)}});
    finish.thread = pending->thread;
    result_.append(std::move(finish));
  }

  Draft& draft_;
  const Trace& base_;
  Trace result_;
  std::uint64_t calls_ = 0;
  std::unordered_set<ObjectId> gone_;
  std::unordered_multiset<ObjectId> retains_dropped_;
  KernelArguments base_arguments_;
  KernelArguments arguments_;
  std::map<ThreadId, std::vector<Frame>> frames_;
};

void Draft::keep_only(const std::vector<bool>& kept) {
  for (std::size_t position = 0; position < kept.size(); ++position)
    if (!kept[position]) drop(position);
}

Step& Draft::edit_step(std::size_t position) {
  return edited_.try_emplace(position, *base_.steps[position]).first->second;
}

Trace Draft::finish() { return Repair(*this).run(); }

std::optional<std::size_t> position_of_call(const Trace& trace, std::optional<std::uint64_t> number) {
  for (std::size_t position = 0; number && position < trace.steps.size(); ++position)
    if (call_at(trace, position) && (*number)-- == 0) return position;
  return std::nullopt;
}

std::string fingerprint(const Trace& trace) {
  std::string flat;
  const auto add = [&](auto... numbers) {
    for (const std::uint64_t number : {static_cast<std::uint64_t>(numbers)...})
      flat.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  for (const auto& step : trace.steps) {
    add(step->index(), thread_of(*step));
    if (const auto* call = std::get_if<Call>(step.get())) add(call->function, call->open, call->failed());
    if (const auto* begin = std::get_if<CallbackBegin>(step.get())) add(begin->callback, begin->status);
    for_each_value(*step, [&](const Value& value) {
      flat += static_cast<char>(value.index());
      add(value.number() + static_cast<std::uint64_t>(value.id()) + value.items().size() + value.data_size());
      flat += value.text();
      if (const auto* invalid = value.get<Invalid>()) add(invalid->address);
      if (const auto* host = value.get<Host>()) add((*host)->offset, (*host)->extent.span());
      if (const auto* blob = value.get<Blob>())
        for (const ChunkId& id : blob->chunks) add(id.low, id.high);
    });
    if (flat.size() > chunk_size) flat = fingerprint(flat);
  }
  return fingerprint(flat);
}

std::string fingerprint(std::string_view bytes) {
  const ChunkId id = hash_chunk(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", id.high, id.low);
}

}  // namespace clrepro

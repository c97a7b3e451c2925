#include "model/editing/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "model/api.h"
#include "model/editing/dependencies.h"

namespace clrepro {

class Draft::Repair {
 public:
  explicit Repair(Draft& draft)
      : draft_(draft),
        base_(draft.base_),
        result_{base_.metadata, {}, base_.store},
        base_state_(base_.metadata),
        state_(base_.metadata) {}

  Trace run() {
    drop_unfinished();
    result_.metadata.restores.clear();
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
      if (const auto set = call.as<Meaning::set_user_event>()) gone_.insert(set[Role::subject_event].id());
      if (call.meaning() == Meaning::unmap && call.row().has(Role::memory))
        gone_.insert(call.find(Role::pointer).id());
    });
    gone_.erase(ObjectId{});
  }

  void append(std::shared_ptr<const Step> step) {
    if (const auto* call = std::get_if<Call>(step.get())) {
      state_.apply(result_.steps.size(), *call);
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
    if (!call || std::ranges::none_of(call->find(Role::wait_list).items(), is_gone)) return true;
    Call pruned = *call;
    List events;
    std::ranges::remove_copy_if(call->find(Role::wait_list).items(), std::back_inserter(events), is_gone);
    const bool empty = events.empty();
    pruned.replace_list(Role::wait_list, std::move(events));
    const bool needs_events = !call->row().find(Role::event);
    step = std::make_shared<const Step>(std::move(pruned));
    return !empty || !needs_events;
  }

  /// Whether the step would hand on a pointer to an allocation that is gone, and so make a new wild access.
  bool holds_lost_pointer(const Step& step) const {
    bool found = false;
    if (lost_allocation_)
      for_each_value(step, [&](const Value& value) {
        for (const auto& [allocation, offset] : base_state_.addresses().scan(value, base_.store.get()))
          found |= gone_.contains(allocation);
      });
    return found;
  }

  bool can_stay(std::shared_ptr<const Step>& step) {
    if (!prune_wait_list(step) || any_gone(used_by(*step)) || holds_lost_pointer(*step)) return false;
    const auto* call = std::get_if<Call>(step.get());
    if (!call) return !std::holds_alternative<Readback>(*step);
    if (gone_.contains(call->result.id())) return false;
    if (const auto owed = retains_dropped_.find(object_of(*call, Access::releases));
        owed != retains_dropped_.end()) {
      retains_dropped_.erase(owed);
      return false;
    }
    if (const auto unmap = call->as<Meaning::unmap>(); unmap && !call->failed()) {
      const Memory* before = base_state_.memory(unmap[Role::pointer].id());
      const Memory* now = state_.memory(unmap[Role::pointer].id());
      if (before && now && before->mappings > 0 && now->mappings == 0) return false;
    }
    if (call->meaning() != Meaning::launch || draft_.shorter_kernels_) return true;
    const Kernel* before = base_state_.kernel_of(*call);
    const Kernel* now = state_.kernel_of(*call);
    return !before || !now || now->arguments.size() >= before->arguments.size();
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

    const bool silent =
        (!frames.empty() && frames.back().silent) || (begin && gone_.contains(begin->callback));
    const bool kept = !draft_.dropped_[position] && !silent && can_stay(step);
    if (call) base_state_.apply(position, *call);
    lost_allocation_ |= !kept && call && call->meaning() == Meaning::allocate;
    if (begin || (call && call->open))
      frames.push_back({kept && (begin || std::get<Call>(*step).open), silent, result_.steps.size()});
    if (!kept || changed) {
      const auto still_made = kept ? made_by(*step) : std::vector<ObjectId>();
      for (const ObjectId made : made_by(original))
        if (std::ranges::count(still_made, made) == 0 && !is_root(made) && !state_.object(made))
          gone_.insert(made);
    }
    if (kept)
      append(std::move(step));
    else if (const ObjectId id = call ? object_of(*call, Access::retains) : ObjectId{}; id != ObjectId{})
      retains_dropped_.insert(id);
    return kept;
  }

  bool is_root(ObjectId id) const {
    const Object* object = base_state_.object(id);
    return object && !object->made_at;
  }

  /// A program that returns at once gives a crash on a driver thread no time to happen.
  void await_last_launch() {
    if (base_.metadata.outcome.site != Site::driver_thread ||
        base_.metadata.outcome.kind() != OutcomeKind::crash)
      return;
    const Call* pending = nullptr;
    bool gated = false;
    for_each_call(result_, [&](std::size_t, const Call& call) {
      gated |= call.meaning() == Meaning::make_user_event || call.open;
      if (call.row().is_command() && !call.failed()) pending = &call;
      if (call.blocks() ||
          (call.meaning() == Meaning::release && call.row().params[0].type == ObjectType::queue))
        pending = nullptr;
    });
    if (!pending || gated || !pending->status || !pending->find(Role::queue).is<Handle>()) return;
    Call finish = api_of(*pending).finish(pending->find(Role::queue).id());
    finish.thread = pending->thread;
    result_.append(std::move(finish));
  }

  Draft& draft_;
  const Trace& base_;
  Trace result_;
  std::uint64_t calls_ = 0;
  std::unordered_set<ObjectId> gone_;
  std::unordered_multiset<ObjectId> retains_dropped_;
  bool lost_allocation_ = false;
  State base_state_;
  State state_;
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

void drop_callback(Call& call) {
  for (const Kind kind : {Kind::callback, Kind::user_data})
    if (const auto position = call.row().find(kind)) call.args[*position] = Null{};
}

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

#include "replay/opencl/player/schedule.h"

namespace clrepro {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

void spin_for(std::chrono::nanoseconds time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
  }
}

/// A context's messages are taken apart from the schedule.
bool is_called_back(const Call& call) {
  return call.find(Kind::callback).is<Callback>() && call.row().made != ObjectType::context;
}

}  // namespace

bool Schedule::load() {
  if (!step_ && !exhausted_) exhausted_ = !(step_ = reader_.next());
  return !exhausted_;
}

Schedule::Lane& Schedule::lane_of(const Step& step) {
  constexpr std::size_t most_threads = 1024;
  const ThreadId thread = thread_of(step);
  if (const auto known = lanes_.find(thread); known != lanes_.end()) return known->second;
  const auto entry = lanes_.emplace(thread, Lane{main_}).first;
  if (threads_ && lanes_.size() > 1 && lanes_.size() <= most_threads)
    entry->second.home = actors_
                             .emplace_back([this] {
                               Lock lock(mutex_);
                               act(lock, nullptr);
                             })
                             .get_id();
  return entry->second;
}

Schedule::Actor Schedule::actor_for(const Step& step) {
  const Lane& lane = lane_of(step);
  if (const auto* begin = std::get_if<CallbackBegin>(&step))
    if (const auto found = registrations_.find(begin->callback);
        found != registrations_.end() && found->second->visitor)
      return *found->second->visitor;
  return lane.callbacks.empty() ? lane.home : lane.callbacks.back().first;
}

Schedule::Turn Schedule::turn() {
  const Actor me = std::this_thread::get_id();
  const Lane& lane = lane_of(*step_);
  const OpenCall* inside = lane.open.empty() || lane.open.back()->returned ? nullptr : lane.open.back().get();
  if (std::holds_alternative<CallEnd>(*step_))
    return !inside ? Turn::mine : inside->actor == me ? Turn::return_first : Turn::wait;
  // A thread makes a call within another only from a callback that the trace shows.
  if (std::holds_alternative<Call>(*step_) && inside && inside->actor == me &&
      inside->callbacks >= lane.callbacks.size())
    return Turn::return_first;
  return actor_for(*step_) == me ? Turn::mine : Turn::wait;
}

template <class Work>
void Schedule::with_baton(Lock& lock, Work work) {
  changed_.wait(lock, [&] { return !baton_; });
  baton_ = std::this_thread::get_id();
  lock.unlock();
  work();
  lock.lock();
  baton_.reset();
  changed_.notify_all();
}

void Schedule::act(Lock& lock, const Registration* visit) try {
  // Each wait holds up a thread of the driver, so patience wears thin.
  const auto patience = visits_given_up_ < 16 ? 50ms : 1ms;
  for (auto deadline = visit ? Clock::now() + patience : Clock::time_point(); !(visit && visit->ended);) {
    if (!baton_ && !load()) break;
    const Turn next = baton_ ? Turn::wait : turn();
    if (next == Turn::return_first) break;
    if (next == Turn::mine) {
      play_step(lock);
      if (visit) deadline = Clock::now() + patience;
    } else if (!visit) {
      changed_.wait(lock);
    } else if (changed_.wait_until(lock, deadline) == std::cv_status::timeout) {
      ++visits_given_up_;
      break;
    }
  }
  changed_.notify_all();
} catch (...) {
  end_with_exception();
}

void Schedule::play_step(Lock& lock) {
  Lane& lane = lane_of(*step_);
  if (std::holds_alternative<CallbackBegin>(*step_)) return begin_callback(lock, lane);
  Step step = *std::exchange(step_, std::nullopt);
  if (auto* call = std::get_if<Call>(&step)) return play_call(lock, std::move(*call), lane);

  std::shared_ptr<OpenCall> ended;
  if (std::holds_alternative<CallEnd>(step) && !lane.open.empty()) {
    ended = std::move(lane.open.back());
    lane.open.pop_back();
  } else if (std::holds_alternative<CallbackEnd>(step) && !lane.callbacks.empty()) {
    if (const auto& registration = lane.callbacks.back().second) registration->ended = true;
    lane.callbacks.pop_back();
  }
  with_baton(lock, [&] {
    player_.play(step);
    if (ended) player_.reach(ended->playing.revealed, thread_of(step));
  });
}

void Schedule::play_whole_call(Playing& playing) {
  player_.prepare(playing);
  register_callback(playing);
  if (threads_) ++meetings_;
  player_.invoke(playing);
  player_.complete(playing);
  player_.reach(playing.revealed, playing.call.thread);
}

/// Until a trace shows a callback or an overlap there is one actor, who needs no baton.
void Schedule::play_alone() {
  while (true) {
    std::optional<Step> step = reader_.next();
    Call* call = step ? std::get_if<Call>(&*step) : nullptr;
    if (call && !call->open && !is_called_back(*call)) {
      Playing playing(std::move(*call));
      play_whole_call(playing);
    } else if (step &&
               (std::holds_alternative<Readback>(*step) || std::holds_alternative<HostWrite>(*step))) {
      player_.play(*step);
    } else {
      step_ = std::move(step);
      return;
    }
  }
}

void Schedule::play_call(Lock& lock, Call call, Lane& lane) {
  if (!call.open) {
    Playing playing(std::move(call));
    return with_baton(lock, [&] { play_whole_call(playing); });
  }
  const auto open = lane.open.emplace_back(new OpenCall{Playing(std::move(call)), lane.callbacks.size()});
  bool gated = false;
  with_baton(lock, [&] {
    player_.prepare(open->playing);
    register_callback(open->playing);
    gated = !Completion::gates(open->playing.revealed).empty();
  });
  ++in_driver_;
  // Asking for the next step's actor also starts its thread, which must be there before we block.
  const bool relieved = threads_ && load() && actor_for(*step_) != std::this_thread::get_id();
  if (gated && (!relieved || !lane.callbacks.empty())) {
    // It returns only after a later step has set a user event.
    return std::thread([this, open] {
             Lock own(mutex_);
             play_open_call(own, open, false);
           })
        .detach();
  }
  play_open_call(lock, open, relieved && std::holds_alternative<Call>(*step_));
}

void Schedule::play_open_call(Lock& lock, const std::shared_ptr<OpenCall>& call, bool meets_next) try {
  call->actor = std::this_thread::get_id();
  const std::uint64_t meeting = meetings_;
  const std::chrono::nanoseconds jitter(jitter_() % (std::uint64_t{16} << jitter_() % 8));
  lock.unlock();
  if (threads_) {
    if (!meets_next) ++meetings_;
    // Spinning keeps the two within nanoseconds; a yield now and then lets the other onto a busy machine.
    for (auto limit = Clock::now() + 5ms, yield = Clock::now() + 200us;
         meetings_ == meeting && Clock::now() < limit;)
      if (Clock::now() > yield) std::this_thread::yield();
    spin_for(jitter);
  }
  player_.invoke(call->playing);
  lock.lock();
  with_baton(lock, [&] { player_.complete(call->playing); });
  call->returned = true;
  --in_driver_;
} catch (...) {
  end_with_exception();
}

void Schedule::begin_callback(Lock& lock, Lane& lane) {
  const CallbackBegin begin = std::get<CallbackBegin>(*step_);
  const auto found = registrations_.find(begin.callback);
  const auto registration = found == registrations_.end() ? nullptr : found->second;
  if (registration && !registration->arrived) {
    bool certain = false;
    with_baton(lock, [&] {
      player_.flush_queues();
      certain = registration->certain && !player_.cancelled() && Completion::gates(registration->end).empty();
    });
    const auto patience = certain ? std::chrono::milliseconds(24h) : visits_given_up_ < 16 ? 200ms : 1ms;
    if (!changed_.wait_for(lock, patience, [&] { return registration->arrived; })) ++visits_given_up_;
    registration->arrived = true;
    return;
  }
  step_.reset();
  registrations_.erase(begin.callback);
  lane.callbacks.emplace_back(std::this_thread::get_id(), registration);
  with_baton(lock, [&] {
    if (registration && registration->linked != ObjectId{} && registration->object != 0)
      player_.bind_program(registration->linked, registration->object);
    player_.play(begin);
    if (registration && begin.status == CL_COMPLETE) player_.reach(registration->end, begin.thread);
  });
}

void Schedule::register_callback(Playing& playing) {
  const Call& call = playing.call;
  const Function& row = call.row();
  if (!playing.arguments || !is_called_back(call)) return;
  const auto position = row.find(Kind::callback);
  const Notify notify = row.params[*position].notify;
  if (notify == Notify::native_kernel)
    throw Obstacle{"the trace has a native kernel, which is the application's own code"};

  const auto registration = std::make_shared<Registration>(
      Registration{this, row.made == ObjectType::program ? call.result.id() : ObjectId{}});
  registration->once = row.trait != Trait::build;
  registration->certain = row.trait == Trait::build && call.status == CL_SUCCESS;
  if (notify == Notify::event && call.find(Role::execution_status).number() == CL_COMPLETE) {
    registration->end = player_.end_of_event(call.find(Role::subject_event).id());
    registration->certain = !call.failed();
  }
  Words& words = playing.arguments->words;
  words[*position] = notify == Notify::object  ? word(&called_back<Native>)
                     : notify == Notify::event ? word(&called_back<Native, Native>)
                                               : word(&called_back<Native, Native, Native>);
  words[*position + 1] = word(new std::shared_ptr(registration));
  const Lock lock(mutex_);
  registrations_[call.args[*position].id()] = registration;
  has_callbacks_ = true;
}

// Every prototype ends with the user's data.
template <class... Rest>
void CL_CALLBACK Schedule::called_back(Native object, Rest... rest) {
  auto* held = pointer<std::shared_ptr<Registration>>(std::array{rest...}.back());
  const std::shared_ptr<Registration> registration = *held;
  if (registration->once) delete held;
  registration->schedule->visit(registration, object);
}

void Schedule::visit(const std::shared_ptr<Registration>& registration, Word object) {
  const Actor me = std::this_thread::get_id();
  Lock lock(mutex_);
  if (std::exchange(registration->arrived, true)) return;
  registration->object = object;
  if (baton_ != me) registration->visitor = me;
  changed_.notify_all();
  if (!registration->visitor) return;  // in the recording it came after this call
  act(lock, registration.get());
  registration->visitor.reset();
  if (registration->ended) return;
  for (auto& [id, lane] : lanes_)
    for (auto& [actor, callback] : lane.callbacks)
      if (actor == me) actor = lane.home;
}

bool Schedule::run() {
  if (!threads_) play_alone();
  Lock lock(mutex_);
  act(lock, nullptr);
  changed_.wait(lock, [&] { return in_driver_ == 0 && !baton_; });
  lock.unlock();
  for (std::thread& actor : actors_) actor.join();
  return !has_callbacks_ && lanes_.size() <= 1;
}

}  // namespace clrepro

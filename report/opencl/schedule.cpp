#include "report/opencl/schedule.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/ordering.h"
#include "report/opencl/callbacks.h"
#include "report/opencl/calls.h"

namespace clrepro::c {
namespace {

class Schedule {
 public:
  Schedule(Unit& unit, const Survey& survey, bool threads)
      : unit_(unit),
        survey_(survey),
        threads_(threads),
        memory_(unit, survey),
        calls_(unit, survey, memory_),
        callbacks_(unit, survey) {
    calls_.arguments.callback_name = [this](const auto&... args) { return callbacks_.function_for(args...); };
  }

  Body run();

 private:
  /// A call or a callback that a thread is in.
  struct Level {
    Body* callback = nullptr;         ///< where its steps go, if not to the main line
    const Call* late_wait = nullptr;  ///< a wait that is made where it returned
    std::string late_event;           ///< the event that stands in for a blocking command's wait
    Completion::Point awaited;
  };
  /// Calls that overlapped. None of them ended before one of another thread began.
  struct Group {
    std::map<ThreadId, Body> bodies;
    std::set<ThreadId> open;
    std::set<ThreadId> ended;
    Body after;
  };
  struct Queue {
    long references = 1;
    bool idle = true;
  };

  void choose_body(ThreadId thread, bool open);
  void close_group();
  void start_part();
  void write(const Call& call);
  void wait_late(const Level& level);
  void end_level(ThreadId thread);
  void begin_callback(const CallbackBegin& begin, std::size_t position);
  void track_queues(const Call& call);
  void reached(const Completion::Point& point);
  void finish();
  Body* callback_of(ThreadId thread) {
    return levels_[thread].empty() ? nullptr : levels_[thread].back().callback;
  }

  Unit& unit_;
  const Survey& survey_;
  const bool threads_;
  Memory memory_;
  Calls calls_;
  Callbacks callbacks_;
  Ordering ordering_;
  std::map<ThreadId, std::vector<Level>> levels_;
  std::map<ObjectId, Queue> queues_;
  std::unordered_map<ObjectId, std::size_t> transfers_;  ///< unfinished ones, by block
  Group group_;
  Body line_;   ///< the main line since the last part
  Body parts_;  ///< the calls of the parts before that
  bool guards_checked_ = false;
};

void Schedule::close_group() {
  std::string tasks;
  for (const auto& [thread, body] : group_.bodies) {
    if (group_.bodies.size() == 1) {
      line_.add(body);
    } else {
      const std::string name = unit_.fresh_name("task");
      unit_.functions += fmt::format("static void {}(void) {}\n", name, body.braced());
      tasks += (tasks.empty() ? "" : ", ") + name;
    }
  }
  if (!tasks.empty()) {
    unit_.support.insert(Support::together);
    line_.add(fmt::format("together({}, (Task[]){{{}}});", group_.bodies.size(), tasks));
  }
  line_.add(group_.after);
  group_ = {};
  unit_.body = &line_;
}

void Schedule::choose_body(ThreadId thread, bool open) {
  unit_.body = callback_of(thread);
  if (unit_.body) return;
  const auto has_other = [&](const std::set<ThreadId>& threads) {
    return threads.size() > threads.count(thread);
  };
  if (!has_other(group_.open) || has_other(group_.ended)) close_group();
  if (!threads_ || (group_.bodies.empty() && !open)) return;
  unit_.body = &group_.bodies[thread];
  (open ? group_.open : group_.ended).insert(thread);
}

void Schedule::start_part() {
  if (line_.text.empty()) return;
  const std::string name = unit_.fresh_name("part");
  unit_.functions += fmt::format("static void {}(void) {}\n", name, std::exchange(line_, {}).braced());
  parts_.add(name + "();");
}

void Schedule::track_queues(const Call& call) {
  if (call.failed()) return;
  const Function& row = call.row();
  if (row.made == ObjectType::queue) queues_[call.result.id()] = {};
  if (call.function == FunctionId::clEnqueueCommandBufferKHR)
    for (auto& [id, queue] : queues_) queue.idle = false;
  const auto queue = queues_.find(call.arg("command_queue").id());
  if (queue == queues_.end()) return;
  if (row.is_command() || row.trait == Trait::wait) queue->second.idle = row.trait == Trait::wait;
  if (row.params[0].access == Access::retains) ++queue->second.references;
  if (row.params[0].access == Access::releases && --queue->second.references == 0) queues_.erase(queue);
}

void Schedule::reached(const Completion::Point& point) {
  for (const Completion::Ticket block : Completion::reach(point))
    if (--transfers_[ObjectId{block}] == 0) memory_.done_with(ObjectId{block});
}

void Schedule::write(const Call& call) {
  std::vector<Completion::Ticket> blocks;
  for (const Value& arg : call.args)
    if (arg.is<Host>() && call.row().is_command() && !call.failed()) {
      blocks.push_back(static_cast<std::uint64_t>(arg.id()));
      ++transfers_[arg.id()];
    }
  const Completion::Point point = ordering_.enter(call, blocks);
  // Only a later step sets the user event that this call waits for, so it must not block here.
  const bool held = call.open && call.blocks() && !Completion::gates(point).empty();
  Level level{.callback = callback_of(call.thread)};
  choose_body(call.thread, call.open && !held);
  Draft draft(call);
  if (held) level.awaited = point;
  if (held && call.row().is_command()) {
    draft.arg("blocking") = "CL_FALSE";
    level.late_event = unit_.declare("cl_event ", "event");
    draft.arg("event") = "&" + level.late_event;
    if (call.arg(Role::event).is<Handle>())
      unit_.bind(call.arg(Role::event).id(), level.late_event, ObjectType::event);
  }
  if (held && !call.row().is_command())
    level.late_wait = &call;
  else
    calls_.write(std::move(draft));
  if (!level.late_wait) track_queues(call);
  if (!held) reached(point);
  if (call.row().made == ObjectType::memory) memory_.done_with(call.arg("host_ptr").id());
  if (call.open) levels_[call.thread].push_back(std::move(level));

  const Outcome& outcome = unit_.trace.metadata.outcome;
  const ObjectId queue = call.arg(Role::queue).id();
  if (call.row().trait == Trait::launch && !survey_.guarded.empty() && outcome.launch == call.index &&
      queues_.contains(queue) && Completion::gates(ordering_.completion().end_of_queue(queue)).empty()) {
    calls_.check_guards(queue);
    queues_[queue].idle = guards_checked_ = true;
  }
}

void Schedule::wait_late(const Level& level) {
  if (!Completion::gates(level.awaited).empty()) return;
  if (level.late_wait) calls_.write(Draft(*level.late_wait));
  if (!level.late_event.empty()) unit_.add(fmt::format("clWaitForEvents(1, &{});", level.late_event));
}

void Schedule::end_level(ThreadId thread) {
  if (levels_[thread].empty()) return;
  const Level level = std::move(levels_[thread].back());
  levels_[thread].pop_back();
  if (level.awaited) {
    choose_body(thread, false);
    wait_late(level);
  }
  if (levels_[thread].empty() &&
      (group_.open.erase(thread) != 0 || (level.callback && !level.callback->text.empty())) &&
      !group_.bodies.empty())
    group_.ended.insert(thread);
}

void Schedule::begin_callback(const CallbackBegin& begin, std::size_t position) {
  Body* const outer = callback_of(begin.thread);
  unit_.body = outer ? outer : group_.bodies.empty() ? &line_ : &group_.after;
  Body* const own = callbacks_.begin(begin, position);
  levels_[begin.thread].push_back({.callback = own ? own : outer});
}

void Schedule::finish() {
  close_group();
  for (const auto& [thread, levels] : levels_)
    for (const Level& level : levels)
      if (level.awaited) wait_late(level);
  for (const auto& [id, queue] : queues_) {
    if (!Completion::gates(ordering_.completion().end_of_queue(id)).empty()) continue;
    if (!queue.idle)
      unit_.add(fmt::format(fmt::runtime(survey_.fails_an_event ? "clFinish({});" : "CHECK(clFinish({}));"),
                            unit_.name(id)));
    if (!guards_checked_) calls_.check_guards(id);
  }
}

Body Schedule::run() {
  const Trace& trace = unit_.trace;
  const bool repeats = threads_ && trace.metadata.reduction.threads;
  Body main;
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    if (repeats && position == survey_.repeat_from) {
      close_group();
      main = std::exchange(parts_, {});
      main.add(std::exchange(line_, {}));
    }
    if (position % longest_function == 0) start_part();
    const Step& step = *trace.steps[position];
    if (const auto* call = std::get_if<Call>(&step)) {
      write(*call);
    } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
      begin_callback(*begin, position);
    } else if (const auto* change = std::get_if<HostWrite>(&step)) {
      choose_body(change->thread, false);
      memory_.store(*change->range);
    } else if (const auto* read = std::get_if<Readback>(&step)) {
      if (!survey_.checked.contains(read)) continue;
      choose_body(read->thread, false);
      memory_.expect(*read->range);
    } else {
      end_level(thread_of(step));
    }
    callbacks_.passed(position);
  }
  finish();
  if (!parts_.text.empty()) start_part();
  parts_.add(line_);
  unit_.functions.insert(0, callbacks_.definitions());
  if (repeats && unit_.support.contains(Support::together)) {
    unit_.functions += fmt::format("static void attempt(void) {}\n", parts_.braced());
    main.add("/* The failure is a race, so it gets many chances. */");
    main.add("const time_t start = time(NULL);");
    main.add("for (int round = 0; round < 100000 && time(NULL) - start < 15; round++) attempt();");
  } else {
    main.add(parts_);
  }
  return main;
}

}  // namespace

Body write_steps(Unit& unit, const Survey& survey, bool threads) {
  return Schedule(unit, survey, threads).run();
}

}  // namespace clrepro::c

#include "report/export/opencl/steps.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/state/completion_tracker.h"
#include "report/export/opencl/callbacks.h"
#include "report/export/opencl/calls.h"

namespace clrepro::c {
namespace {

class StepWriter {
 public:
  StepWriter(CFile& file, const Lookahead& lookahead, bool threads)
      : file_(file),
        lookahead_(lookahead),
        threads_(threads),
        memory_(file, lookahead),
        calls_(file, lookahead, memory_),
        callbacks_(file, lookahead) {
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
  void choose_body(ThreadId thread, bool open);
  void close_group();
  void start_part();
  void write_loop(const Loop& loop);
  void write(std::size_t position, const Call& call);
  void wait_late(const Level& level);
  void end_level(ThreadId thread);
  void begin_callback(const CallbackBegin& begin, std::size_t position);
  void track_queues(const Call& call);
  void reached(const Completion::Point& point);
  void finish();
  Body* callback_of(ThreadId thread) {
    return levels_[thread].empty() ? nullptr : levels_[thread].back().callback;
  }

  CFile& file_;
  const Lookahead& lookahead_;
  const bool threads_;
  HostBlocks memory_;
  CallWriter calls_;
  CallbackWriter callbacks_;
  CompletionTracker tracker_;
  std::map<ThreadId, std::vector<Level>> levels_;
  std::set<ObjectId> busy_queues_;
  std::unordered_map<ObjectId, std::size_t> transfers_;  ///< unfinished ones, by block
  Group group_;
  Body line_;   ///< the main line since the last part
  Body parts_;  ///< the calls of the parts before that
  bool guards_checked_ = false;
};

void StepWriter::close_group() {
  std::string tasks;
  for (const auto& [thread, body] : group_.bodies) {
    if (group_.bodies.size() == 1) {
      line_.add(body);
    } else {
      const std::string name = file_.fresh_name("task");
      file_.functions += fmt::format("static void {}(void) {}\n", name, body.braced());
      tasks += (tasks.empty() ? "" : ", ") + name;
    }
  }
  if (!tasks.empty()) {
    file_.support.insert(Support::together);
    line_.add(fmt::format("together({}, (Task[]){{{}}});", group_.bodies.size(), tasks));
  }
  line_.add(group_.after);
  group_ = {};
  file_.body = &line_;
}

void StepWriter::choose_body(ThreadId thread, bool open) {
  file_.body = callback_of(thread);
  if (file_.body) return;
  const auto has_other = [&](const std::set<ThreadId>& threads) {
    return threads.size() > threads.count(thread);
  };
  if (!has_other(group_.open) || has_other(group_.ended)) close_group();
  if (!threads_ || (group_.bodies.empty() && !open)) return;
  file_.body = &group_.bodies[thread];
  (open ? group_.open : group_.ended).insert(thread);
}

void StepWriter::start_part() {
  if (line_.text.empty()) return;
  const std::string name = file_.fresh_name("part");
  file_.functions += fmt::format("static void {}(void) {}\n", name, std::exchange(line_, {}).braced());
  parts_.add(name + "();");
}

void StepWriter::write_loop(const Loop& loop) {
  close_group();
  // The block of a transfer from before the loop would be freed in every round.
  for (auto& [block, unfinished] : transfers_) unfinished += unfinished > 0 ? 1 : 0;
  Body before = std::exchange(line_, {});
  for (std::size_t position = loop.first; position < loop.at(1); ++position)
    write(position, *call_at(file_.trace, position));
  before.add_block(fmt::format("for (int turn = 0; turn < {}; turn++)", loop.rounds), line_);
  line_ = std::move(before);
  for (std::size_t position = loop.first; position < loop.at(1); ++position) callbacks_.passed(position);
}

void StepWriter::track_queues(const Call& call) {
  if (call.failed()) return;
  const ObjectId queue = call.find(Role::queue).id();
  if (call.meaning() == Meaning::run_command_buffer)
    std::ranges::copy(file_.state.held(ObjectType::queue), std::inserter(busy_queues_, busy_queues_.end()));
  if (call.row().is_command()) busy_queues_.insert(queue);
  if (call.row().trait == Trait::wait) busy_queues_.erase(queue);
}

void StepWriter::reached(const Completion::Point& point) {
  for (const Completion::Ticket block : Completion::reach(point))
    if (--transfers_[ObjectId{block}] == 0) memory_.done_with(ObjectId{block});
}

void StepWriter::write(std::size_t position, const Call& call) {
  std::vector<Completion::Ticket> blocks;
  for (const Value& arg : call.args)
    if (arg.is<Host>() && call.row().is_command() && !call.failed()) {
      blocks.push_back(static_cast<std::uint64_t>(arg.id()));
      ++transfers_[arg.id()];
    }
  const Completion::Point point = tracker_.enter(call, blocks);
  // Only a later step sets the user event that this call waits for, so it must not block here.
  const bool held = call.open && call.blocks() && !Completion::gates(point).empty();
  Level level{.callback = callback_of(call.thread)};
  choose_body(call.thread, call.open && !held);
  PendingCall pending(call);
  if (held) level.awaited = point;
  if (held && call.row().is_command()) {
    pending.set(Role::blocking, "CL_FALSE");
    level.late_event = file_.declare("cl_event ", "event");
    pending.set(Role::event, "&" + level.late_event);
    if (call.find(Role::event).is<Handle>())
      file_.bind(call.find(Role::event).id(), level.late_event, ObjectType::event);
  }
  if (held && !call.row().is_command())
    level.late_wait = &call;
  else
    calls_.write(std::move(pending));
  if (!level.late_wait) track_queues(call);
  file_.state.apply(position, call);
  if (!held) reached(point);
  if (call.row().made == ObjectType::memory) memory_.done_with(call.find(Role::pointer).id());
  if (call.open) levels_[call.thread].push_back(std::move(level));

  if (const auto& finite = lookahead_.finite;
      finite && std::ranges::count(blocks, static_cast<std::uint64_t>(finite->block)) != 0) {
    file_.support.insert(Support::finite);
    file_.add(fmt::format("expect_finite({}{}, {}, {});", file_.name(finite->block),
                          finite->start == 0 ? "" : fmt::format(" + {}", finite->start), finite->element,
                          finite->size));
  }

  const Outcome& outcome = file_.trace.metadata.outcome;
  const ObjectId queue = call.find(Role::queue).id();
  if (call.row().trait == Trait::launch && !lookahead_.guarded.empty() && outcome.launch == call.index &&
      file_.state.object(queue) && file_.state.object(queue)->references > 0 &&
      Completion::gates(tracker_.completion().end_of_queue(queue)).empty()) {
    calls_.check_guards(queue);
    busy_queues_.erase(queue);
    guards_checked_ = true;
  }
}

void StepWriter::wait_late(const Level& level) {
  if (!Completion::gates(level.awaited).empty()) return;
  if (level.late_wait) calls_.write(PendingCall(*level.late_wait));
  if (!level.late_event.empty()) file_.add(fmt::format("clWaitForEvents(1, &{});", level.late_event));
}

void StepWriter::end_level(ThreadId thread) {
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

void StepWriter::begin_callback(const CallbackBegin& begin, std::size_t position) {
  Body* const outer = callback_of(begin.thread);
  file_.body = outer ? outer : group_.bodies.empty() ? &line_ : &group_.after;
  Body* const own = callbacks_.begin(begin, position);
  levels_[begin.thread].push_back({.callback = own ? own : outer});
}

void StepWriter::finish() {
  close_group();
  for (const auto& [thread, levels] : levels_)
    for (const Level& level : levels)
      if (level.awaited) wait_late(level);
  for (const ObjectId id : file_.state.held(ObjectType::queue)) {
    if (!Completion::gates(tracker_.completion().end_of_queue(id)).empty()) continue;
    if (busy_queues_.contains(id))
      file_.add(
          fmt::format(fmt::runtime(lookahead_.fails_an_event ? "clFinish({});" : "CHECK(clFinish({}));"),
                      file_.name(id)));
    if (!guards_checked_) calls_.check_guards(id);
  }
}

Body StepWriter::run() {
  const Trace& trace = file_.trace;
  const bool repeats = threads_ && trace.metadata.reduction.threads;
  Body main;
  auto loop = lookahead_.loops.begin();
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    if (repeats && position == lookahead_.repeat_from) {
      close_group();
      main = std::exchange(parts_, {});
      main.add(std::exchange(line_, {}));
    }
    if (position % longest_function == 0) start_part();
    if (loop != lookahead_.loops.end() && loop->first == position) {
      position += loop->period - 1;
      write_loop(*loop++);
      continue;
    }
    const Step& step = *trace.steps[position];
    if (const auto* call = std::get_if<Call>(&step)) {
      write(position, *call);
    } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
      begin_callback(*begin, position);
    } else if (const auto* change = std::get_if<HostWrite>(&step)) {
      choose_body(change->thread, false);
      memory_.store(*change->range);
    } else if (const auto* read = std::get_if<Readback>(&step)) {
      if (!lookahead_.checked.contains(read)) continue;
      choose_body(read->thread, false);
      memory_.expect(*read->range, lookahead_.checked.at(read));
    } else {
      end_level(thread_of(step));
    }
    callbacks_.passed(position);
  }
  finish();
  if (!parts_.text.empty()) start_part();
  parts_.add(line_);
  file_.functions.insert(0, callbacks_.definitions());
  if (repeats && file_.support.contains(Support::together)) {
    file_.functions += fmt::format("static void attempt(void) {}\n", parts_.braced());
    main.add("/* The failure is a race, so it gets many chances. */");
    main.add("const time_t start = time(NULL);");
    main.add("for (int round = 0; round < 100000 && time(NULL) - start < 15; round++) attempt();");
  } else {
    main.add(parts_);
  }
  return main;
}

}  // namespace

Body write_steps(CFile& file, const Lookahead& lookahead, bool threads) {
  return StepWriter(file, lookahead, threads).run();
}

}  // namespace clrepro::c

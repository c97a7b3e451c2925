// The property that a replay and the exported C make the same calls. Both are recorded in their turn.
#include <set>

#include "model/api.h"
#include "model/programs/build_steps.h"
#include "tests/support/session.h"

namespace clrepro {
namespace {

/// A line for each call that does something, with objects numbered as they appear and data hashed.
class Transcript {
 public:
  explicit Transcript(const Trace& trace) : store_(*trace.store) {
    for (const auto& step : trace.steps) {
      if (const auto* read = std::get_if<Readback>(step.get());
          read && read->kept && !shared_.contains(read->range->block))
        results.push_back(store_.read(read->range->contents));
      const auto* call = std::get_if<Call>(step.get());
      if (call && take_wait(*call)) continue;
      // The player adds callbacks: to hear a context's errors, and to learn when it may free host memory.
      if (!call || call->row().trait == Trait::query ||
          call->function == FunctionId::clSetMemObjectDestructorCallback)
        continue;
      if (call->row().made == ObjectType::shared_memory) shared_.insert(call->result.id());
      std::string& line = calls.emplace_back(call->row().name);
      // The C has a program's strings as one.
      if (call->meaning() == Meaning::load_source) {
        line += " " + joined_source(call->find(Role::source), store_) + spell(call->result);
        continue;
      }
      for (std::size_t i = 0; i < call->row().arity; ++i)
        if (const Kind kind = call->row().params[i].kind;
            kind != Kind::status_out && kind != Kind::lengths && kind != Kind::out && kind != Kind::callback)
          for_each_value(call->args[i], [&](const Value& value) { line += " " + spell(value); });
      line += " -> " + std::to_string(call->status.value_or(1));
    }
    while (!calls.empty() && calls.back().starts_with("clFinish")) calls.pop_back();
  }

  std::vector<std::string> calls;
  std::vector<std::string> results;

 private:
  /// Polling an event until it is complete is replayed as a wait for it, beside the last query.
  bool take_wait(const Call& call) {
    std::vector<ObjectId> events;
    if (const auto polled = details_of(call).polled_event) events.push_back(*polled);
    if (call.function == FunctionId::clWaitForEvents && !call.failed())
      for (const Value& event : call.find(Role::wait_list).items()) events.push_back(event.id());
    std::string line = "wait for";
    for (const ObjectId event : events) line += " " + name_for(event);
    if (!events.empty() && calls.back() != line) calls.push_back(line);
    return !events.empty();
  }

  std::string name_for(ObjectId id) {
    return "#" + std::to_string(numbers_.try_emplace(id, numbers_.size()).first->second);
  }

  std::string spell(const Value& value) {
    // Shared memory holds addresses, which differ. What the kernels make of them is among the results.
    if (std::exchange(in_shared_, value.is<Host>() && shared_.contains(value.id()))) return "shared";
    if (value.is<Handle>()) return name_for(value.id());
    if (value.is<Number>()) return std::to_string(value.number());
    return value.is<Null>() ? "null" : std::to_string(std::hash<std::string>()(store_.read(value)));
  }

  const ChunkStore& store_;
  std::map<ObjectId, std::size_t> numbers_;
  std::set<ObjectId> shared_;
  bool in_shared_ = false;
};

struct SameCalls : test::Session, testing::WithParamInterface<int> {
  Transcript transcript(const std::vector<std::string>& command) {
    const test::Result result = record(command, {"--no-ptrace"});
    EXPECT_EQ(result.code, 0) << result;
    return Transcript(recorded());
  }
};

TEST_P(SameCalls, FromTheApplicationItsReplayAndItsExport) {
  const Transcript original = transcript({test::app("random_calls"), std::to_string(GetParam()), "60"});
  ASSERT_GT(original.calls.size(), 100);
  ASSERT_GE(original.results.size(), 4);
  std::filesystem::rename(path("app.cltrace"), path("original.cltrace"));
  ASSERT_EQ(clrepro({"export", "original.cltrace", "-o", "."}).code, 0);
  const test::Result built = run({"cc", "-std=c99", "-Wall", "-Werror", "repro.c", "-lOpenCL"});
  ASSERT_EQ(built.code, 0) << built;

  const Transcript exported = transcript({path("a.out")});
  const Transcript replayed = transcript({test::built_file("bin/clrepro"), "replay", "original.cltrace"});
  EXPECT_THAT(exported.calls, testing::ContainerEq(original.calls));
  EXPECT_THAT(replayed.calls, testing::ContainerEq(original.calls));
  EXPECT_TRUE(exported.results == original.results);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SameCalls, testing::Range(1, 5));

}  // namespace
}  // namespace clrepro

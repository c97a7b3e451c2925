// The passes on their own, with no driver to judge their edits.
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "base/files.h"
#include "format/structure.h"
#include "minimizer/edit_cursor.h"
#include "minimizer/offer.h"
#include "minimizer/registry.h"
#include "minimizer/sources.h"
#include "tests/support/calls.h"
#include "tests/support/pipeline.h"
#include "tools/clang.h"

namespace clrepro::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

PassInput input_for(const Trace& trace, unsigned level = 0) {
  return {trace, level, [](const Trace&, std::uint64_t) { return std::nullopt; }, std::nullopt};
}

Trace with_edits(const Trace& trace, const Proposal& proposal, const std::vector<std::size_t>& chosen) {
  Draft draft(trace);
  proposal.apply(draft, chosen);
  return draft.finish();
}

Trace with_all_edits(const Trace& trace, Proposal (*pass)(const PassInput&), unsigned level = 0) {
  const Proposal proposal = pass(input_for(trace, level));
  std::vector<std::size_t> all(proposal.count);
  std::iota(all.begin(), all.end(), 0);
  return with_edits(trace, proposal, all);
}

std::string spelled(const Trace& trace) {
  const source::Tree tree(source_programs(trace).at(0).source);
  return tree.spell(tree.all());
}

/// What each edit of the pass makes of the source on its own.
std::vector<std::string> variants(const std::string& source, Proposal (*pass)(const PassInput&),
                                  unsigned level = 0) {
  const Trace trace = pipeline(source);
  const Proposal proposal = pass(input_for(trace, level));
  std::vector<std::string> texts;
  texts.reserve(proposal.count);
  for (std::size_t edit = 0; edit < proposal.count; ++edit)
    texts.push_back(spelled(with_edits(trace, proposal, {edit})));
  return texts;
}

/// Stands in for a driver on which every read gives sevens.
std::optional<Trace> observe_sevens(const Trace& probe, std::uint64_t) {
  Trace observed;
  for_each_call(probe, [&](std::size_t, const Call& call) {
    const auto read = call.as<Meaning::read>();
    if (!read) return;
    HostRange range = **read[Role::pointer].get<Host>();
    range.contents = observed.store->put(std::string(range.extent.packed_size(), '\7'));
    observed.append(Readback{.range = Host(range), .kept = true});
  });
  return observed;
}

/// The pipeline with a header and a stack overflow; its program may come as a binary.
Trace rich_pipeline(bool as_binary) {
  const std::string source =
      "#include \"scratch.h\"\nkernel void work(global int* out, global int* in, int n) { int big[ROOM]; "
      "big[n] = in[0]; out[0] = big[1] + WIDE; }\n";
  const Includes includes{{{"scratch.h", "#define ROOM 99\n"}}};
  Trace trace = pipeline(source);
  Draft draft(trace);
  Call& creation = draft.edit(position_of(trace, FunctionId::clCreateProgramWithSource));
  if (as_binary)
    creation = make_call(FunctionId::clCreateProgramWithBinary,
                         {{"context", creation.find(Role::context)},
                          {"origin", to_value(Origin{{source, "-D WIDE=1", includes}}, draft.store())}},
                         creation.result.id());
  else
    draft.edit(position_of(trace, FunctionId::clBuildProgram))
        .replace(Role::includes, to_value(includes, draft.store()));
  Trace rich = draft.finish();
  rich.metadata.outcome.signature.symptom = Symptom::stack_overflow;
  return rich;
}

/// The pipeline with `rounds` launches before its own, each with another last argument.
Trace repeating_pipeline(int rounds) {
  const Trace trace = pipeline(pipeline_source);
  const std::size_t launch = position_of(trace, FunctionId::clEnqueueNDRangeKernel);
  Draft draft(trace);
  for (int round = 0; round < rounds; ++round) {
    Call set = *call_at(trace, launch - 1);
    set.replace(Role::value, Bytes{static_cast<char>(round), 0, 0, 0});
    draft.insert(launch - 1, set);
    draft.insert(launch - 1, *call_at(trace, launch));
  }
  return draft.finish();
}

/// The pipeline with its last launch narrowed to the work-items from 128 on.
Trace narrowed_pipeline() {
  const Trace trace = pipeline(pipeline_source);
  Draft draft(trace);
  Call& launch = draft.edit(position_of(trace, FunctionId::clEnqueueNDRangeKernel, 1));
  launch.replace(Role::global_offset, List{Number{128}});
  launch.replace(Role::global_size, List{Number{32}});
  return draft.finish();
}

TEST(Passes, MoveANarrowedLaunchBackWithItsElements) {
  const Trace after = with_all_edits(narrowed_pipeline(), passes::offsets);
  EXPECT_TRUE(call_at(after, position_of(after, FunctionId::clEnqueueNDRangeKernel, 1))
                  ->find(Role::global_offset)
                  .is<Null>());
  EXPECT_EQ(call_at(after, position_of(after, FunctionId::clCreateBuffer))->find(Role::size).number(), 128U);
}

TEST(Passes, MakeALoopOfARepetitionAndThenEditItsRoundOnce) {
  const Trace trace = repeating_pipeline(50);
  ASSERT_THAT(find_loops(trace, {}), ::testing::IsEmpty());
  const Trace uniform = with_all_edits(trace, passes::body, 1);
  const Pass calls{.name = "calls", .propose = passes::calls};
  const Offer offer(calls, input_for(uniform));
  EXPECT_LT(offer.proposal.count, 35U);
  const Trace same = offer.with_edits({});
  EXPECT_EQ(fingerprint(same), fingerprint(uniform));
  EXPECT_EQ(same.metadata.outcome, uniform.metadata.outcome);
  std::set<std::uint64_t> launches;
  for (std::size_t edit = 0; edit < offer.proposal.count; ++edit)
    launches.insert(count(offer.with_edits(std::array{edit})).launches);
  EXPECT_THAT(launches, ElementsAre(0, 1, 51, 52));
}

TEST(Passes, ReplaceEarlierCommandsByWhatTheyLeft) {
  const Trace trace = pipeline(pipeline_source);
  const Trace after = with_edits(trace, passes::snapshot({trace, 0, observe_sevens, std::nullopt}), {0});
  EXPECT_EQ(count(after).launches, 1U);
  EXPECT_THAT(functions_of(after), Not(HasSubstr("WriteBuffer")));
  const Value& data = call_at(after, position_of(after, FunctionId::clCreateBuffer, 1))->find(Role::pointer);
  EXPECT_EQ(after.store->read((*data.get<Host>())->contents), std::string(1024, '\7'));
}

TEST(Passes, ExpandMacrosAndHeadersWithClang) {
  const Trace trace = rich_pipeline(false);
  const Trace after = with_edits(trace, passes::preprocess({trace, 0, observe_sevens, find_clang()}), {0});
  EXPECT_THAT(spelled(after), AllOf(HasSubstr("big [ 99 ]"), HasSubstr("big [ 1 ] + 1 ;")));
  EXPECT_EQ(source_programs(after).at(0).options, "-cl-mad-enable");
}

TEST(Passes, PutAHeaderInPlaceOfItsLine) {
  const SourceProgram program = source_programs(with_all_edits(rich_pipeline(false), passes::headers)).at(0);
  EXPECT_THAT(program.source, ::testing::StartsWith("#define ROOM 99\n"));
  EXPECT_TRUE(program.includes.headers.empty());
}

TEST(Passes, BuildABinaryFromItsSource) {
  const SourceProgram program = source_programs(with_all_edits(rich_pipeline(true), passes::origins)).at(0);
  EXPECT_THAT(program.source, HasSubstr("big[ROOM]"));
  EXPECT_EQ(program.options, "-D WIDE=1");
  EXPECT_TRUE(program.includes.headers.contains("scratch.h"));
}

TEST(Passes, LeaveAValidTraceInAnyOrder) {
  const ScratchFolder folder;
  const auto clang = find_clang();
  ASSERT_TRUE(clang);
  std::set<std::string_view> exercised;
  for (unsigned seed = 0; seed < 120; ++seed) {
    std::mt19937 random(seed);
    Trace trace = std::array{pipeline(pipeline_source), rich_pipeline(true), rich_pipeline(false),
                             repeating_pipeline(20), narrowed_pipeline()}
                      .at(seed % 5);
    for (int turn = 0; turn < 25 && !trace.steps.empty(); ++turn) {
      const Pass& pass = all_passes(ApiName::opencl)[random() % all_passes(ApiName::opencl).size()];
      SCOPED_TRACE("seed " + std::to_string(seed) + ", " + std::string(pass.name));
      const Proposal proposal =
          pass.propose({trace, static_cast<unsigned>(random() % 2), observe_sevens, clang});
      if (proposal.count == 0) continue;
      std::set<std::size_t> chosen = {random() % proposal.count};
      if (proposal.grouping != Grouping::first) chosen.insert(random() % proposal.count);
      Trace next = with_edits(trace, proposal, {chosen.begin(), chosen.end()});

      for (const auto& step : next.steps) ASSERT_NO_THROW(check_structure(*step, *next.store));
      save_trace(next, folder.path() / "t");
      ASSERT_EQ(fingerprint(load_trace(folder.path() / "t")), fingerprint(next));
      // The search drops a candidate with any other flaw before it runs.
      const auto flaws = broken_rules(next);
      for (const FindingKind flaw : {FindingKind::unknown_object, FindingKind::unset_event,
                                     FindingKind::released_object, FindingKind::unset_argument})
        ASSERT_FALSE(flaws.contains(flaw)) << functions_of(next);
      exercised.insert(pass.name);
      if (flaws.empty()) trace = std::move(next);
    }
  }

  for (const Pass& pass : all_passes(ApiName::opencl)) EXPECT_THAT(exercised, Contains(pass.name));
}

TEST(Passes, DropAllThatTheKernelCannotReachInOneStep) {
  EXPECT_THAT(spelled(with_all_edits(pipeline(pipeline_source), passes::declarations)),
              AllOf(HasSubstr("clip"), HasSubstr("span"), HasSubstr("BIAS"), Not(HasSubstr("unused")),
                    Not(HasSubstr("other"))));
}

TEST(Passes, RemoveAParameterWithItsArgument) {
  const Trace trace =
      with_all_edits(pipeline("kernel void work(global int* out, global int* in, int n) { in[0] = n; }"),
                     passes::parameters);
  EXPECT_EQ(spelled(trace), "kernel void work ( global int * in , int n ) { in [ 0 ] = n ; }");
  EXPECT_THAT(functions_of(trace),
              HasSubstr("UnmapMemObject SetKernelArg SetKernelArg EnqueueNDRangeKernel"));
  EXPECT_THAT(broken_rules(trace), ::testing::IsEmpty());
}

TEST(Passes, PinTheArraysOfAKernelThatOverflowsItsStack) {
  Trace trace = pipeline("kernel void work() { float big[99]; big[0] = 1; }");
  EXPECT_EQ(passes::arrays(input_for(trace)).count, 0U);
  trace.metadata.outcome.signature.symptom = Symptom::stack_overflow;
  EXPECT_THAT(spelled(with_all_edits(trace, passes::arrays)), HasSubstr("volatile float big [ 99 ]"));
}

TEST(Passes, HoistABodyWithItsLoopVariable) {
  EXPECT_THAT(variants("void f() { for (int i = 0; i < 9; i++) g(i); }", passes::hoisting),
              ElementsAre("void f ( ) { int i = 0 ; g ( i ) ; }"));
}

TEST(Passes, InlineAHelperThatIsCalledOnce) {
  EXPECT_THAT(
      variants("int twice(int x) { return x * 2; } void f() { int y = twice(a + 1); }", passes::helpers),
      ElementsAre("void f ( ) { int y = ( ( a + 1 ) * 2 ) ; }"));
}

TEST(Passes, ReplaceAnExpressionByZeroOrAnOperand) {
  EXPECT_THAT(variants("int f() { return a + b; }", passes::expressions),
              AllOf(Contains("int f ( ) { return 0 ; }"), Contains("int f ( ) { return b ; }")));
}

TEST(Passes, FindStatementsInSourceThatDoesNotParse) {
  EXPECT_THAT(variants("void f() { g(1; } void h() { a = ; b = 2; }", passes::statements),
              Contains("void f ( ) { g ( 1 ; } void h ( ) { a = ; }"));
}

TEST(Passes, RenameAKernelInTheCallsToo) {
  const Trace trace = with_all_edits(pipeline(pipeline_source), passes::names);
  for (const char* name : {"work", "clip", "limits", "BIAS", "high"})
    EXPECT_THAT(spelled(trace), Not(HasSubstr(name)));
  EXPECT_THAT(spelled(trace), HasSubstr("void " + parse_programs(trace).at(0).kernels.begin()->first + " ("));
}

TEST(EditCursor, HalvesFromTheBack) {
  EditCursor schedule({.count = 6}, 100);
  std::string order;
  while (const auto group = schedule.next(6))
    order += std::to_string(group->front()) + std::to_string(group->back()) + ' ';
  EXPECT_EQ(order, "05 35 02 55 44 33 22 11 00 ");
}

}  // namespace
}  // namespace clrepro::test

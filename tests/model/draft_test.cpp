// Repairing a trace after an edit, and the analyses under that.
#include "model/editing/draft.h"

#include <gmock/gmock.h>

#include "model/editing/dependencies.h"
#include "tests/support/pipeline.h"

namespace clrepro::test {
namespace {

using enum FunctionId;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

Trace repaired_without(FunctionId function) {
  const Trace trace = pipeline(pipeline_source);
  Draft draft(trace);
  draft.drop(position_of(trace, function));
  return draft.finish();
}

std::set<FindingKind> flaws_without(FunctionId function) {
  Trace trace = pipeline(pipeline_source);
  trace.steps.erase(trace.steps.begin() + static_cast<std::ptrdiff_t>(position_of(trace, function)));
  return broken_rules(trace);
}

TEST(Draft, DropsWhatUsedADroppedObject) {
  const Trace trace = repaired_without(clCreateKernel);
  EXPECT_THAT(functions_of(trace), Not(HasSubstr("Kernel")));
  EXPECT_THAT(broken_rules(trace), IsEmpty());
}

TEST(Draft, DropsALaunchThatLostAnArgument) {
  EXPECT_THAT(functions_of(repaired_without(clSetKernelArg)), Not(HasSubstr("NDRange")));
}

TEST(Draft, DropsAUserEventThatIsNoLongerSet) {
  const Trace trace = repaired_without(clSetUserEventStatus);
  EXPECT_THAT(functions_of(trace), Not(HasSubstr("UserEvent")));
  EXPECT_TRUE(call_at(trace, position_of(trace, clEnqueueWriteBuffer))->find(Role::wait_list).is<Null>());
}

TEST(Draft, DropsAReleaseWithItsRetain) {
  EXPECT_THAT(functions_of(repaired_without(clRetainMemObject)), Not(HasSubstr("ReleaseMemObject")));
}

TEST(Draft, DropsTheCallsOfACallbackThatIsNoLongerRegistered) {
  EXPECT_THAT(functions_of(repaired_without(clSetEventCallback)), Not(HasSubstr("ReleaseMemObject")));
}

TEST(Draft, KeepsTheOutcomePointingAtItsCalls) {
  const Trace trace = repaired_without(clGetDeviceInfo);
  EXPECT_EQ(position_of_call(trace, trace.metadata.outcome.call), position_of(trace, clFinish));
  EXPECT_EQ(position_of_call(trace, trace.metadata.outcome.launch),
            position_of(trace, clEnqueueNDRangeKernel, 1));
}

TEST(Validity, NamesEachBrokenRule) {
  EXPECT_THAT(broken_rules(pipeline(pipeline_source)), IsEmpty());
  EXPECT_TRUE(flaws_without(clSetUserEventStatus).contains(FindingKind::unset_event));
  EXPECT_TRUE(flaws_without(clCreateKernel).contains(FindingKind::unknown_object));
  EXPECT_TRUE(flaws_without(clRetainMemObject).contains(FindingKind::released_object));
  EXPECT_TRUE(flaws_without(clSetKernelArg).contains(FindingKind::unset_argument));
  EXPECT_TRUE(flaws_without(clBuildProgram).contains(FindingKind::unbuilt_program));
  EXPECT_TRUE(flaws_without(clEnqueueUnmapMemObject).contains(FindingKind::still_mapped));
}

TEST(Dependencies, FollowDataOnlyWhenAsked) {
  const Trace trace = pipeline(pipeline_source);
  std::vector<bool> last_launch(trace.steps.size());
  last_launch[position_of(trace, clEnqueueNDRangeKernel, 1)] = true;
  const auto objects = with_needs(trace, last_launch, Follow::objects);
  const auto data = with_needs(trace, last_launch, Follow::data);
  for (const FunctionId function : {clCreateContext, clBuildProgram, clCreateBuffer, clSetKernelArg})
    EXPECT_TRUE(objects[position_of(trace, function)]) << describe(function).name;
  for (const FunctionId function :
       {clEnqueueWriteBuffer, clEnqueueMapBuffer, clSetUserEventStatus, clEnqueueNDRangeKernel}) {
    EXPECT_FALSE(objects[position_of(trace, function)]) << describe(function).name;
    EXPECT_TRUE(data[position_of(trace, function)]) << describe(function).name;
  }
  EXPECT_FALSE(data[position_of(trace, clCreateImage2D)]);
}

}  // namespace
}  // namespace clrepro::test

// What the State makes of calls, with no driver.
#include "model/state/state.h"

#include <gmock/gmock.h>

#include "format/opencl/opencl.h"
#include "model/editing/dependencies.h"
#include "model/editing/draft.h"
#include "model/state/live_state.h"
#include "tests/support/calls.h"
#include "tests/support/pipeline.h"

namespace clrepro::test {
namespace {

using enum FunctionId;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

class Model : public ::testing::Test {
 protected:
  Model() {
    add(clBuildProgram, {{"program", program}});
    kernel = make(clCreateKernel, {{"program", program}, {"kernel_name", Bytes("k")}});
  }

  std::size_t add(FunctionId function, NamedValues args, int status = 0) {
    Call call = make_call(function, args);
    call.status = status;
    trace.append(std::move(call));
    return trace.steps.size() - 1;
  }
  Value make(FunctionId function, NamedValues args) {
    trace.append(make_call(function, args, ObjectId{++last_id}));
    return Handle{ObjectId{last_id}};
  }
  Value buffer() { return make(clCreateBuffer, {{"context", context}, {"size", Number{64}}}); }
  Value allocate(std::uint64_t address) {
    Call call = make_call(clSVMAlloc, {{"context", context}, {"size", Number{64}}});
    call.result = Host({.block = ObjectId{++last_id}, .address = address, .extent = Extent::linear(64)});
    trace.append(call);
    return Host({.block = ObjectId{last_id}, .address = address});
  }
  static Bytes word(std::uint64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }
  std::size_t store(const Value& allocation, std::uint64_t value) {
    trace.append(HostWrite{
        .range = Host({.block = allocation.id(), .extent = Extent::linear(8), .contents = word(value)})});
    return trace.steps.size() - 1;
  }
  std::size_t set(const Value& of, std::uint64_t index, const Value& value, int status = 0) {
    if (value.is<Host>())
      return add(clSetKernelArgSVMPointer,
                 {{"kernel", of}, {"arg_index", Number{index}}, {"arg_value", value}});
    return add(clSetKernelArg,
               {{"kernel", of}, {"arg_index", Number{index}}, {"arg_size", Number{8}}, {"arg_value", value}},
               status);
  }
  Call launch(const Value& launched) const {
    return make_call(clEnqueueTask, {{"command_queue", queue}, {"kernel", launched}});
  }
  std::vector<ObjectId> reach(const Value& launched) const {
    std::vector<ObjectId> ids;
    for (const MemoryUse& use : state_of(trace, StoredPointers::followed).uses(launch(launched)))
      ids.push_back(use.object);
    return ids;
  }

  Trace trace;
  std::uint64_t last_id = 0;
  Value context = make(clCreateContext, {});
  Value queue = make(clCreateCommandQueue, {{"context", context}});
  Value program = make(clCreateProgramWithSource, {{"context", context}});
  Value kernel;
};

TEST_F(Model, ARefusedArgumentChangesNothing) {
  const Value first = buffer();
  set(kernel, 0, first);
  set(kernel, 0, buffer(), CL_INVALID_ARG_SIZE);
  EXPECT_THAT(reach(kernel), ElementsAre(first.id()));
}

TEST_F(Model, ACloneHasTheArgumentsOfItsMoment) {
  const Value first = buffer();
  const Value second = buffer();
  set(kernel, 0, first);
  const Value clone = make(clCloneKernel, {{"kernel", kernel}});
  set(kernel, 0, second);
  EXPECT_THAT(reach(clone), ElementsAre(first.id()));
  EXPECT_THAT(reach(kernel), ElementsAre(second.id()));
  EXPECT_EQ(state_of(trace).kernel_name(launch(clone)), "k");
}

TEST_F(Model, AContextLivesAsLongAsItsQueue) {
  add(clReleaseKernel, {{"kernel", kernel}});
  add(clReleaseProgram, {{"program", program}});
  add(clReleaseContext, {{"context", context}});
  add(clRetainContext, {{"context", context}});
  add(clReleaseMemObject, {{"memobj", buffer()}});
  add(clReleaseContext, {{"context", context}});
  EXPECT_THAT(broken_rules(trace), IsEmpty());

  add(clReleaseCommandQueue, {{"command_queue", queue}});
  buffer();
  EXPECT_TRUE(broken_rules(trace).contains(FindingKind::released_object));
}

TEST_F(Model, OneReleaseTooManyIsAFlawEvenOfALivingObject) {
  add(clReleaseContext, {{"context", context}});
  add(clReleaseContext, {{"context", context}});
  EXPECT_TRUE(broken_rules(trace).contains(FindingKind::released_object));
}

TEST_F(Model, ALaunchReachesThroughArgumentBytesAndStoredPointers) {
  const Value table = allocate(0x1000), middle = allocate(0x2000), last = allocate(0x3000),
              named = allocate(0x4000);
  allocate(0x5000);
  store(table, 0x2008);
  store(middle, 0x3040);  // just past the end
  set(kernel, 0, table);
  set(kernel, 1, word(0x4000));
  EXPECT_THAT(reach(kernel), UnorderedElementsAre(table.id(), middle.id(), last.id(), named.id()));
}

TEST_F(Model, ACopyCarriesPointersAlong) {
  const Value from = allocate(0x1000), to = allocate(0x2000), target = allocate(0x3000);
  store(from, 0x3000);
  add(clEnqueueSVMMemcpy,
      {{"command_queue", queue}, {"dst_ptr", to}, {"src_ptr", from}, {"size", Number{8}}});
  set(kernel, 0, to);
  EXPECT_THAT(reach(kernel), UnorderedElementsAre(to.id(), target.id()));
}

TEST_F(Model, ASliceKeepsWhatWroteBehindAStoredPointer) {
  const Value table = allocate(0x1000), target = allocate(0x2000), other = allocate(0x3000);
  store(table, 0x2000);
  const std::size_t wanted = store(target, 5);
  const std::size_t unwanted = store(other, 5);
  set(kernel, 0, table);
  trace.append(launch(kernel));
  std::vector<bool> kept(trace.steps.size());
  kept.back() = true;
  kept = with_needs(trace, kept, Follow::data);
  EXPECT_TRUE(kept[wanted]);
  EXPECT_FALSE(kept[unwanted]);
}

TEST_F(Model, ADraftLeavesNoPointerToADroppedAllocation) {
  allocate(0x1000);
  const std::size_t allocation = trace.steps.size() - 1;
  set(kernel, 0, word(0x1000));
  trace.append(launch(kernel));
  Draft draft(trace);
  draft.drop(allocation);
  EXPECT_EQ(draft.finish().steps.size(), allocation);
}

TEST_F(Model, ACheckpointKeepsWhatACloneNeedsAndLittleElse) {
  const Value held = buffer();
  set(kernel, 0, held);
  make(clCloneKernel, {{"kernel", kernel}});
  add(clReleaseKernel, {{"kernel", kernel}});
  for (int i = 0; i < 3000; ++i) add(clReleaseMemObject, {{"memobj", buffer()}});
  LiveState live;
  for_each_call(trace, [&](std::size_t, const Call& call) { live.see(call, trace.store); });
  Trace again;
  for (const auto& stored : live.calls()) again.append(stored.call);
  EXPECT_EQ(functions_of(again),
            "CreateContext CreateCommandQueue CreateProgramWithSource BuildProgram CreateKernel CreateBuffer "
            "SetKernelArg CloneKernel ReleaseKernel ");
}

}  // namespace
}  // namespace clrepro::test

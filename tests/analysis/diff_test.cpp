#include "analysis/diff/diff.h"

#include <gmock/gmock.h>

#include "analysis/diff/alignment.h"
#include "model/programs/build_steps.h"
#include "tests/support/calls.h"

namespace clrepro::test {
namespace {

/// What a small application does; each member is something that its two builds may disagree on.
struct Build {
  std::uint64_t first_id = 1;
  std::string source = "kernel void blur(global int* p, int n) {\n  p[0] = n;\n}";
  std::string header = "#define A 1\n";
  std::string options = "-I /debug -DSIZE=4";
  std::string data = std::string(200'000, 'd');
  std::string scalar = std::string("\7\0\0\0", 4);
  bool swapped = false;
  int flushes = 0;
  int polls = 0;
  bool dies = false;

  Trace trace() const {
    Trace made;
    std::uint64_t calls = 0;
    const auto id = [&](std::uint64_t n) { return ObjectId{first_id + n}; };
    const auto add = [&](FunctionId function, std::initializer_list<std::pair<std::string_view, Value>> args,
                         ObjectId result = {}) {
      Call call = make_call(function, args, result);
      call.index = calls++;
      if (dies && function == FunctionId::clFinish) call.status.reset();
      made.append(call);
    };
    add(FunctionId::clCreateProgramWithSource, {{"strings", List{made.store->put(source)}}}, id(0));
    add(FunctionId::clBuildProgram, {{"program", Handle{id(0)}},
                                     {"options", options},
                                     {"includes", to_value(Includes{{{"a.h", header}}}, *made.store)}});
    add(FunctionId::clCreateKernel, {{"program", Handle{id(0)}}, {"kernel_name", Bytes("blur")}}, id(1));
    for (int i = 0; i < polls; ++i) add(FunctionId::clGetEventInfo, {});
    add(FunctionId::clCreateBuffer,
        {{"host_ptr", Host({id(2), 0, first_id * 4096, Extent::linear(data.size()), made.store->put(data)})}},
        id(3));
    add(FunctionId::clCreateBuffer, {}, id(4));
    for (int i = 0; i < flushes; ++i) add(FunctionId::clFlush, {});
    add(FunctionId::clSetKernelArg, {{"kernel", Handle{id(1)}}, {"arg_value", Handle{id(swapped ? 4 : 3)}}});
    add(FunctionId::clSetKernelArg,
        {{"kernel", Handle{id(1)}}, {"arg_index", Number{1}}, {"arg_value", scalar}});
    add(FunctionId::clEnqueueNDRangeKernel, {{"kernel", Handle{id(1)}}});
    add(FunctionId::clFinish, {});
    if (!dies) add(FunctionId::clReleaseKernel, {{"kernel", Handle{id(1)}}});
    return made;
  }
};

std::vector<std::string> differences_from_default(const Build& other) {
  std::vector<std::string> lines;
  for (const Difference& found : diff(Build().trace(), other.trace(), 10).differences)
    lines.push_back(std::string(name_of(found.kind)) + ": " + found.where + ": " + found.first + " / " +
                    found.second);
  return lines;
}

using ::testing::ElementsAre;

TEST(Diff, IgnoresIdsAddressesQueriesAndIncludeFolders) {
  EXPECT_THAT(differences_from_default({.first_id = 70, .options = "-I /release -DSIZE=4", .polls = 9}),
              ::testing::IsEmpty());
}

TEST(Diff, NamesTheOptionAndTheLineOfSource) {
  EXPECT_THAT(differences_from_default({.source = "kernel void blur(global int* p, int n) {\n  p[1] = n;\n}",
                                        .header = "#define A 2\n",
                                        .options = "-DSIZE=4 -cl-mad-enable"}),
              ElementsAre("source: clCreateProgramWithSource, line 2:   p[0] = n; /   p[1] = n;",
                          "option: clBuildProgram: no other option / -cl-mad-enable",
                          "source: clBuildProgram, a.h line 1: #define A 1 / #define A 2"));
}

TEST(Diff, NamesTheFirstWordOfDataThatDiffers) {
  Build other;
  other.data[70'001] = 'e';
  EXPECT_THAT(differences_from_default(other),
              ElementsAre("data: clCreateBuffer, host_ptr, at byte 70,000: 0x64646464 / 0x64646564"));
}

TEST(Diff, NamesAScalarAndAnObjectThatDiffer) {
  EXPECT_THAT(differences_from_default({.scalar = std::string("\10\0\0\0", 4), .swapped = true}),
              ElementsAre("argument: clSetKernelArg `blur`, argument 0, arg_value: mem4 / mem5",
                          "argument: clSetKernelArg `blur`, argument 1, arg_value: 7 / 8"));
}

TEST(Diff, GoesOnBehindCallsThatOnlyOneRunMakes) {
  EXPECT_THAT(
      differences_from_default({.flushes = 500, .dies = true}),
      ElementsAre("call: clFlush: goes on with clSetKernelArg `blur`, argument 0 / "
                  "clFlush(command_queue=NULL) and 499 more",
                  "status: clFinish: CL_SUCCESS / never returned",
                  "call: clReleaseKernel `blur`: clReleaseKernel(kernel=kernel2 `blur`) / no more calls"));
}

TEST(Alignment, AccountsForEveryItemAndPairsOnlyEqualOnes) {
  std::vector<std::uint64_t> first, second;
  for (std::uint64_t i = 0; i < 5000; ++i) {
    if (i % 97 != 0) first.push_back(i * i % 13);
    if (i % 501 > 6) second.push_back(i * i % 13);
  }
  std::size_t at = 0, other = 0, common = 0;
  for (const Stretch& stretch : align(first, second)) {
    at += stretch.only_first;
    other += stretch.only_second;
    for (std::size_t i = 0; i < stretch.common; ++i, ++common) ASSERT_EQ(first.at(at++), second.at(other++));
  }
  EXPECT_EQ(at, first.size());
  EXPECT_EQ(other, second.size());
  EXPECT_GT(common, 4500);
}

}  // namespace
}  // namespace clrepro::test

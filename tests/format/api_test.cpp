// The size rules of the specification, and what the host may conclude about unfinished commands.
#include <gmock/gmock.h>

#include "format/api/completion.h"
#include "format/api/extent.h"
#include "format/opencl/images.h"
#include "format/opencl/opencl.h"

namespace clrepro::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Extents, EndWithTheLastRowOfARectangle) {
  const Extent extent = *rectangle_extent({2, 1, 1}, {10, 3, 2}, 16, 64);
  EXPECT_EQ(extent.start, 64 + 16 + 2);
  EXPECT_EQ(extent.span(), extent.start + 64 + 2 * 16 + 10);
  EXPECT_EQ(rectangle_extent({}, {10, 3, 2}, 0, 0)->span(), 60);
}

TEST(Extents, AreNothingForArgumentsThatNoDriverMayAccept) {
  EXPECT_FALSE(rectangle_extent({}, {0, 1, 1}, 0, 0));
  EXPECT_FALSE(rectangle_extent({}, {8, 2, 1}, 4, 0));
  EXPECT_FALSE(rectangle_extent({}, {8, UINT64_MAX, 2}, 0, 0));
  EXPECT_FALSE(rectangle_extent({0, 0, UINT64_MAX}, {8, 1, 1}, 0, 0));
}

TEST(Extents, StepThroughA1DArrayBySlicePitch) {
  EXPECT_EQ(image_extent(CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, {5, 3, 1}, 0, 100)->span(), 220);
  EXPECT_EQ(image_extent(CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, {5, 3, 1}, 32, 0)->span(), 84);
}

TEST(Extents, GatherAndScatterLeaveTheGapsAlone) {
  const Extent extent{1, 2, 2, 3, 2, 7};
  std::string packed(8, ' ');
  extent.gather(".ab.cd..ef.gh", 0, 8, packed.data());
  EXPECT_EQ(packed, "abcdefgh");
  std::string spread(13, '_');
  extent.scatter(spread.data(), 3, 4, "DEFG");
  EXPECT_EQ(spread, "_____D__EF_G_");
}

TEST(Extents, KnowThePixelsOfPackedAndPlainFormats) {
  EXPECT_EQ(pixel_size(CL_RGB, CL_UNORM_SHORT_565), 2);
  EXPECT_EQ(pixel_size(CL_RGBx, CL_UNORM_INT_101010), 4);
  EXPECT_EQ(pixel_size(CL_RGBA, CL_FLOAT), 16);
  EXPECT_EQ(pixel_size(CL_RG, CL_HALF_FLOAT), 4);
  EXPECT_EQ(pixel_size(CL_DEPTH, CL_UNORM_INT16), 2);
  EXPECT_EQ(pixel_size(0x10BE /* CL_DEPTH_STENCIL */, CL_FLOAT), 8);
  EXPECT_EQ(pixel_size(CL_RGBA, 0x10E5 /* CL_UNORM_INT_2_101010_EXT */), 4);
  EXPECT_EQ(pixel_size(CL_RG, 0x10E1 /* CL_UNORM_INT10X6_EXT */), 4);
  EXPECT_EQ(pixel_size(CL_YUYV_INTEL, CL_UNORM_INT8), 2);
  EXPECT_EQ(pixel_size(1, 2), 0);
}

TEST(ApiTable, GivesEachParameterOfAFunctionItsOwnName) {
  for (const Function& row : functions(ApiName::opencl)) {
    EXPECT_EQ(find_function(row.name), &row);
    for (std::size_t i = 0; i < row.params.size(); ++i)
      EXPECT_EQ(std::ranges::count(row.params, row.params[i].name, &Param::name), 1) << row.name;
  }
  EXPECT_EQ(find_function("clCreateProgramWithILKHR"), &describe(FunctionId::clCreateProgramWithIL));
}

class Completions : public ::testing::Test {
 protected:
  Completion::Point enqueue(Trait trait, Completion::Ticket ticket, const std::vector<ObjectId>& waits = {}) {
    return completion.enqueue(queue, trait, waits, {}, {&ticket, 1});
  }
  Completion completion;
  ObjectId queue{1};
  ObjectId gate{2};
};

TEST_F(Completions, FinishAllThatComesEarlierInAnInOrderQueue) {
  enqueue(Trait::command, 1);
  const auto second = enqueue(Trait::command, 2);
  enqueue(Trait::command, 3);
  EXPECT_THAT(Completion::reach(second), ElementsAre(1, 2));
  EXPECT_THAT(Completion::reach(completion.end_of_queue(queue)), ElementsAre(3));
}

TEST_F(Completions, OrderAnOutOfOrderQueueOnlyAtBarriers) {
  completion.add_queue(queue, true);
  enqueue(Trait::command, 1);
  EXPECT_THAT(Completion::reach(enqueue(Trait::command, 2)), ElementsAre(2));
  enqueue(Trait::barrier, 3);
  EXPECT_THAT(Completion::reach(enqueue(Trait::command, 4)), ElementsAre(1, 3, 4));
}

TEST_F(Completions, HoldCommandsBehindAUserEventUntilItIsSet) {
  completion.add_user_event(gate);
  enqueue(Trait::command, 1, {gate});
  const auto later = enqueue(Trait::command, 2);
  EXPECT_THAT(Completion::gates(later), ElementsAre(gate));
  completion.set_user_event(gate);
  EXPECT_THAT(Completion::gates(later), IsEmpty());
}

}  // namespace
}  // namespace clrepro::test

// Which runs of calls count as repetitions, and which of those as loops.
#include "model/editing/repetition.h"

#include <gmock/gmock.h>

#include "format/opencl/opencl.h"
#include "tests/support/calls.h"

namespace clrepro::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Repeating : public ::testing::Test {
 protected:
  Repeating() {
    trace.append(make_call(FunctionId::clCreateCommandQueue, {}, ObjectId{1}));
    make(2);
    make(3);
  }
  void make(std::uint64_t id) {
    trace.append(make_call(FunctionId::clCreateBuffer, {{"size", Number{64}}}, ObjectId{id}));
  }
  void copy(std::uint64_t from, std::uint64_t to, std::uint64_t size = 64) {
    trace.append(make_call(FunctionId::clEnqueueCopyBuffer, {{"command_queue", Handle{ObjectId{1}}},
                                                             {"src_buffer", Handle{ObjectId{from}}},
                                                             {"dst_buffer", Handle{ObjectId{to}}},
                                                             {"size", Number{size}}}));
  }
  void release(std::uint64_t id) {
    trace.append(make_call(FunctionId::clReleaseMemObject, {{"memobj", Handle{ObjectId{id}}}}));
  }
  std::vector<Repetition> loops(const std::vector<std::size_t>& apart = {}) const {
    const std::vector<Loop> found = find_loops(trace, apart);
    return {found.begin(), found.end()};
  }

  Trace trace;
};

TEST_F(Repeating, RoundsWithObjectsOfTheirOwnAreALoop) {
  for (std::uint64_t id = 10; id < 50; ++id) {
    make(id);
    copy(2, id);
    release(id);
  }
  EXPECT_THAT(loops(), ElementsAre(Repetition{3, 3, 40}));
  EXPECT_THAT(loops({61}), ElementsAre(Repetition{3, 3, 19}, Repetition{63, 3, 20}));
}

TEST_F(Repeating, BuffersThatSwapPlacesMakeARoundOfTwo) {
  for (std::uint64_t round = 0; round < 40; ++round) copy(2 + round % 2, 3 - round % 2);
  EXPECT_THAT(find_repetitions(trace), ElementsAre(Repetition{3, 1, 40}));
  EXPECT_THAT(loops(), ElementsAre(Repetition{3, 2, 20}));
}

TEST_F(Repeating, OtherValuesMakeNoLoop) {
  for (std::uint64_t round = 0; round < 40; ++round) copy(2, 3, round + 1);
  EXPECT_THAT(find_repetitions(trace), ElementsAre(Repetition{3, 1, 40}));
  EXPECT_THAT(loops(), IsEmpty());
}

TEST_F(Repeating, NorDoesAnObjectThatTheNextRoundUses) {
  for (std::uint64_t id = 4; id < 50; ++id) {
    make(id);
    copy(id - 1, id);
  }
  EXPECT_THAT(loops(), IsEmpty());
}

}  // namespace
}  // namespace clrepro::test

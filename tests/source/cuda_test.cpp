// CUDA C++ as a tree, and PTX as statements.
#include <gmock/gmock.h>

#include "base/files.h"
#include "source/edit.h"
#include "source/ptx.h"
#include "tests/support/paths.h"

namespace clrepro::source {
namespace {

using testing::ElementsAre;

TEST(CudaTree, FindsWhatNamespacesTemplatesAndClassesDeclare) {
  const Tree tree(read_file(test::source_file("tests/apps/cuda/kernels/classes.cu")), Dialect::cxx);
  const std::vector<std::string> names = declared_names(tree);
  EXPECT_THAT(names, testing::IsSupersetOf({"secret", "detail", "To", "Scale", "rounded_down", "Table",
                                            "cells_", "clear", "Slot", "kernel", "sample"}));
  EXPECT_THAT(names,
              testing::Each(testing::Not(testing::AnyOf("operator", "public", "floorf", "threadIdx"))));
  EXPECT_EQ(std::ranges::count_if(tree.declarations, &Declaration::kernel), 1);
}

constexpr std::string_view branches = R"(.version 8.0
.visible .entry k(.param .u64 p) {
  .reg .b32 %r<4>; .reg .pred %p<2>;  // ; }
  mov.u32 %r1, %tid.x;
  setp.eq.u32 %p1, %r1, 0;
  @%p1 bra $end;
  mov.u32 %r2, 7;
$end:
  add.u32 %r3, %r1, %r2;
  ret;
})";

std::vector<std::string> opcodes(const ptx::Item& function, const std::set<std::size_t>& positions) {
  std::vector<std::string> all;
  all.reserve(positions.size());
  for (const std::size_t at : positions) all.push_back(function.body[at].opcode);
  return all;
}

TEST(Ptx, ARegisterThatOnePathLeavesUnwrittenIsUndefined) {
  const ptx::Item kernel = ptx::parse(branches).back();
  EXPECT_EQ(kernel.name, "k");
  EXPECT_EQ(blocks_of(kernel).size(), 3);
  EXPECT_THAT(opcodes(kernel, undefined_reads(kernel)), ElementsAre("add"));
}

TEST(Ptx, AnInstructionTakesItsReadersWithIt) {
  const ptx::Item kernel = ptx::parse(branches).back();
  const std::size_t comparison = blocks_of(kernel).front().at(1);
  EXPECT_THAT(opcodes(kernel, with_dependents(kernel, {comparison})), ElementsAre("setp", "bra"));
}

}  // namespace
}  // namespace clrepro::source

#include "source/parameters.h"

#include <gmock/gmock.h>

#include "source/preprocessor.h"

namespace clrepro::source {
namespace {

using testing::HasSubstr;
using testing::Not;

std::vector<Parameter> parameters_in(const std::string& text,
                                     const std::vector<std::string>& definitions = {}) {
  const Tree tree(expand(text, definitions, {{"types.h", "typedef REAL real;\r\n"}}).text);
  const Declaration* kernel = find_definition(tree, "k");
  return kernel ? parameters_of(tree, *kernel) : std::vector<Parameter>();
}

TEST(Parameters, FindsTheTypeBehindMacrosHeadersAndTypedefs) {
  const auto found = parameters_in(
      "#include \"types.h\"\n#define IN(t) global const t*\nkernel void k(IN(real) a, global int4* b, uint "
      "n) {}",
      {"REAL double"});
  ASSERT_EQ(found.size(), 3);
  EXPECT_EQ(found[0].name, "a");
  EXPECT_EQ(found[0].element, element_named("double"));
  EXPECT_TRUE(found[0].pointer && found[0].constant);
  EXPECT_EQ(found[1].element, element_named("int"));
  EXPECT_FALSE(found[1].constant);
  EXPECT_FALSE(found[2].pointer);
}

TEST(Parameters, AStructHasATypeOnlyIfItsMembersAgree) {
  const auto found = parameters_in(
      "typedef struct { float x, y; } point; typedef struct { float x; int id; } item;\n"
      "kernel void k(global point* a, global item* b) {}");
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(found[0].element, element_named("float"));
  EXPECT_EQ(found[1].element.sort, ElementType::Sort::unknown);
}

TEST(Preprocessor, FollowsConditions) {
  const std::string text =
      expand("#if N > 2 && !defined(OFF)\nlarge\n#elif N\nsmall\n#else\nnone\n#endif\n#undef N\nN\n",
             {"N 1+1"}, {})
          .text;
  EXPECT_THAT(text, HasSubstr("small"));
  EXPECT_THAT(text, HasSubstr("N"));
  EXPECT_THAT(text, Not(testing::AnyOf(HasSubstr("large"), HasSubstr("none"))));
}

TEST(Parameters, AKernelReachesWhatItsHelpersCall) {
  const Tree tree(
      "int c() { return 1; } int unused() { return 2; } int b() { return c(); } kernel void k() { b(); }");
  std::vector<std::string> names;
  for (const Declaration* reached : reached_by(tree, *find_definition(tree, "k")))
    names.emplace_back(reached->names.front());
  EXPECT_THAT(names, testing::UnorderedElementsAre("k", "b", "c"));
}

}  // namespace
}  // namespace clrepro::source

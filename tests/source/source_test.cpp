// OpenCL C as words and as a tree.
#include <gmock/gmock.h>

#include <random>

#include "base/files.h"
#include "source/edit.h"
#include "tests/support/paths.h"

namespace clrepro::source {
namespace {

std::vector<std::string> texts_in(std::string_view source) {
  std::vector<std::string> texts;
  for (const Word& word : tokenize(source).words) texts.push_back(word.text);
  return texts;
}

TEST(Words, SurviveLineEndsMarksAndLatin1) {
  const std::string source =
      "\xEF\xBB\xBF#define A \\\r\n 1\r\nint a = b<<=1e+3f; // caf\xE9 \\\r\n still\r\n\"}\\\"\"";
  EXPECT_THAT(texts_in(source), ::testing::ElementsAre("#define A \\\r\n 1", "int", "a", "=", "b",
                                                       "<<=", "1e+3f", ";", "\"}\\\"\""));
  EXPECT_EQ(verbatim(tokenize(source)), source);
}

TEST(Words, AreLaidOutAsByHand) {
  EXPECT_EQ(
      lay_out(tokenize("kernel void k(global int*p){for(int i=0;i<2;i++)p[i]=- -i;if(*p){p[0]++;}}").words),
      "kernel void k(global int *p) {\n"
      "  for (int i = 0; i < 2; i++)\n"
      "    p[i] = - -i;\n"
      "  if (*p) {\n"
      "    p[0]++;\n"
      "  }\n"
      "}\n");
}

TEST(Words, KeepTheirMeaningInALayout) {
  const std::string source = read_file(test::source_file("tests/apps/cases/median.cl"));
  EXPECT_EQ(texts_in(lay_out(tokenize(source).words)), texts_in(source));
}

TEST(Tree, FindsTheFunctionsOfALibrary) {
  const Tree tree(read_file(test::source_file("tests/apps/cases/median.cl")));
  std::vector<std::string> kernels;
  for (const Declaration& declaration : tree.declarations)
    if (declaration.kernel) kernels.push_back(declaration.names.at(0));
  EXPECT_THAT(kernels, ::testing::ElementsAre("to_gray", "blur_rows", "sobel", "median_filter", "histogram",
                                              "sum_reduce"));
}

TEST(Tree, StaysInsideAnyText) {
  const std::vector<std::string> pieces = {"(",     ")",       "{",     "}",        "[",     "]",    ";",
                                           ",",     "=",       "a ",    "int ",     "if ",   "for ", "do ",
                                           "else ", "struct ", "enum ", "typedef ", "case ", ":",    "?",
                                           "*",     "\n#",     "\"",    "/*",       "\\\n",  "1."};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string source;
    for (unsigned left = random() % 40; left > 0; --left) source += pieces[random() % pieces.size()];
    const Tree tree(source);
    ASSERT_EQ(verbatim(tree.text), source);
    for (const Statement& statement : tree.statements)
      ASSERT_LE(statement.range.end, tree.all().end) << source;
    for (const Expression& expression : tree.expressions)
      ASSERT_LE(expression.range.end, tree.all().end) << source;
    for (const Variable& variable : tree.variables) ASSERT_LE(variable.removal.end, tree.all().end) << source;
  }
}

TEST(Tree, BearsDeepNesting) {
  const Tree tree("void f() " + std::string(20000, '{') + std::string(20000, '(') + std::string(20000, ')') +
                  std::string(20000, '}'));
  EXPECT_EQ(tree.declarations.size(), 1U);
}

}  // namespace
}  // namespace clrepro::source

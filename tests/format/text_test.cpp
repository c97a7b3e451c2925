// Directives, diagnostics and signatures as text.
#include "format/text.h"

#include <gmock/gmock.h>

#include "format/failure.h"
#include "format/opencl/opencl.h"
#include "model/programs/build_steps.h"

namespace clrepro::test {
namespace {

std::vector<std::string> operands_in(std::string_view text) {
  std::vector<std::string> operands;
  for (const IncludeLine& line : find_includes(text)) operands.push_back(line.operand);
  return operands;
}

TEST(Includes, AreFoundWhateverSurroundsThem) {
  EXPECT_THAT(
      operands_in("\xEF\xBB\xBF#include \"a.h\"\r\n /* \xe9 */ # inc\\\r\nlude <b.h> // c\r#include M(x)"),
      ::testing::ElementsAre("\"a.h\"", "<b.h>", "M(x)"));
  EXPECT_THAT(operands_in("/*\n#include \"a.h\"\n*/ // \\\n#include \"b.h\"\nx #include \"c.h\"\n/*"),
              ::testing::IsEmpty());
}

TEST(Includes, AreRedirectedWithoutMovingALine) {
  const Includes includes{{{"a.h", ""}}, {{{"", "M(x)"}, "a.h"}}};
  EXPECT_EQ(apply_redirects("#include \\\nM(x)\nint i;", "", includes), "#include \"a.h\"\n\nint i;");
}

TEST(Signatures, OfABuildErrorHoldTheDiagnosticWithoutItsPlace) {
  for (const char* log : {"/tmp/x/a.cl:3:5: error: use of undeclared identifier 'q'\n  q++;",
                          "warning: w\r\nerror: /tmp/y/b.cl:9:1: use of undeclared identifier 'q'\r\n"})
    EXPECT_EQ(to_string(failure_of(FunctionId::clBuildProgram, 4, CL_BUILD_PROGRAM_FAILURE, log).signature),
              "build-error CL_BUILD_PROGRAM_FAILURE in clBuildProgram (use of undeclared identifier 'q')");
}

TEST(Signatures, MatchOnTheFieldsThatAreFilled) {
  const Signature first{.kind = OutcomeKind::crash, .signal = 11, .module = "lib.so", .place = "0x1"};
  const Signature second{.kind = OutcomeKind::crash, .signal = 11, .module = "lib.so", .place = "0x2"};
  EXPECT_FALSE(matches(first, second));
  EXPECT_TRUE(matches(portable_part(first), second));
  EXPECT_EQ(to_string(shared_part(first, second)), "crash SIGSEGV at lib.so");
}

TEST(Numbers, ReadAsPeopleWriteThem) {
  EXPECT_EQ(with_commas(1234567), "1,234,567");
  EXPECT_EQ(human_size(6100), "6.1 KB");
  EXPECT_EQ(human_size(999999), "1.0 MB");
  EXPECT_EQ(human_size(UINT64_MAX), "18 EB");
  EXPECT_EQ(constant_name(Names::memory_flags, CL_MEM_READ_ONLY | 1U << 30), "CL_MEM_READ_ONLY | 0x40000000");
  EXPECT_EQ(status_name(ApiName::opencl, -5), "CL_OUT_OF_RESOURCES");
}

}  // namespace
}  // namespace clrepro::test

// The lint's search for one class name defined twice.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

class DuplicateClasses : public Session {
 protected:
  /// Checks a header that defines `clrepro::Job`, beside a source with this text in that namespace.
  Result check_beside_job(const std::string& text) const {
    write_file(path("job.h"), "namespace clrepro {\nstruct Job {\n};\n}  // namespace clrepro\n");
    write_file(path("other.cpp"), "namespace clrepro {\n" + text + "}  // namespace clrepro\n");
    return run({source_file("scripts/duplicate-classes"), "job.h", "other.cpp"});
  }
};

TEST_F(DuplicateClasses, NamesBothDefinitions) {
  const Result result = check_beside_job("namespace {\n}  // namespace\nclass Job : public Task {\n};\n");
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.err, "other.cpp:4: clrepro::Job is also defined at job.h:2\n");
}

TEST_F(DuplicateClasses, AllowsADeclarationAndOtherScopes) {
  for (const char* text :
       {"struct Job;\n", "namespace {\nstruct Job {\n};\n}  // namespace\n",
        "namespace c {\nstruct Job {\n};\n}  // namespace c\n", "struct Pool {\n  struct Job {};\n};\n"})
    EXPECT_EQ(check_beside_job(text).code, 0) << text;
}

}  // namespace
}  // namespace clrepro::test

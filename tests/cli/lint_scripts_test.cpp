// The lint's own checks of the code.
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

using NeutralCode = Session;

TEST_F(NeutralCode, MayNameOpenClOnlyInCommentsAndInItsOwnFolder) {
  const auto check = [&](const std::string& file, const std::string& text) {
    std::filesystem::create_directories(path("model/opencl"));
    write_file(path(file), text);
    return run({source_file("scripts/neutral-code"), "model"}).code;
  };
  EXPECT_EQ(check("model/opencl/a.cpp", "clFinish(queue);\n"), 0);
  EXPECT_EQ(check("model/a.cpp", "wait(queue);  // as clFinish does\n"), 0);
  EXPECT_EQ(check("model/registry.cpp", "return api == ApiName::cuda;\n"), 0);
  EXPECT_EQ(check("model/a.cpp", "warn(\"install CUDA\");\n"), 0);
  for (const char* text : {"if (name == \"clFinish\")\n", "if (api == ApiName::cuda)\n",
                           "print(\"a\", is_cuda);\n", "find_oclgrind();\n", "status = CL_SUCCESS;\n",
                           "cl_mem memory;\n", "#include \"format/opencl/rows.h\"\n"})
    EXPECT_EQ(check("model/a.cpp", text), 1) << text;
}

}  // namespace
}  // namespace clrepro::test

// The replay and the exported C must do what the application did, and judge what they read by one rule.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct ExactReplay : Session {
  void record_case(const std::string& name) const { ASSERT_EQ(record({app("exact_replays"), name}).code, 0); }

  Result run_exported() const {
    EXPECT_EQ(clrepro({"export", "app.cltrace", "-o", "c"}).code, 0);
    const Result built =
        run({"cc", "-std=c99", "-Wall", "-Werror", "c/repro.c", "-o", "c/repro", "-lOpenCL", "-lpthread"});
    EXPECT_EQ(built.code, 0) << built;
    return run({"sh", "-c", "cd c && ./repro"});
  }

  void record_with_options(const std::string& options) const {
    std::filesystem::create_directory(path("headers"));
    write_file(path("headers/common.h"), "#define SEVEN 7\n");
    write_file(path("kernel.cl"),
               "#ifdef HEADER\n#include \"common.h\"\n#endif\nkernel void run(global int* a) { *a = 7; }\n");
    record({app("run_source"), "kernel.cl", options});
    std::filesystem::remove_all(path("headers"));
  }
};

TEST_F(ExactReplay, APointerOnePastTheEndIsRebased) {
  record_case("end_pointer");
  const Result result = replay();
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/mismatches"), "0");
  EXPECT_EQ(run_exported().code, 0);
}

TEST_F(ExactReplay, BinariesKeepTheStepsThatMadeThem) {
  for (const char* name : {"object_binary", "library_binary", "linked_binary"}) {
    use(Driver::pocl);
    record_case(name);
    const Result exported = run_exported();
    EXPECT_EQ(exported.code, 0) << name << exported;
    const Result elsewhere = replay({"--device", "oclgrind"});  // rusticl 22.3 cannot link these
    EXPECT_EQ(elsewhere.code, 0) << name << elsewhere;
    EXPECT_EQ(elsewhere.field("/reads/equal"), "1") << name;
  }
}

TEST_F(ExactReplay, AQuotedIncludeFolderFailsAsItDidInTheApplication) {
  record_with_options("-I\"" + path("headers").string() + "\" -DHEADER");
  ASSERT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::build_error);
  EXPECT_EQ(replay().field("/same_as_recorded"), "true");
  const Result exported = run_exported();
  EXPECT_EQ(exported.code, 1);
  EXPECT_THAT(exported.err, HasSubstr("common.h"));
}

TEST_F(ExactReplay, APlainIncludeFolderIsReplacedByTheTracesOwn) {
  record_with_options("-I " + path("headers").string() + " -DHEADER");
  EXPECT_EQ(replay().code, 0);
  EXPECT_EQ(replay({"--device", "rusticl.icd"}).code, 0);
  EXPECT_EQ(run_exported().code, 0);
}

TEST_F(ExactReplay, KeepsHarmlessOptionsAndNamesTheOthers) {
  use(Driver::oclgrind);
  record_with_options("-mllvm -unroll-threshold=1 -include /dev/null");
  const Result result = replay();
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_THAT(result.field("/adaptations"), HasSubstr("-include"));
  EXPECT_THAT(result.field("/adaptations"), testing::Not(HasSubstr("-mllvm")));
  EXPECT_EQ(run_exported().code, 0);
  EXPECT_THAT(read_file(path("c/repro.c")), HasSubstr("\"-mllvm -unroll-threshold=1\""));
}

TEST_F(ExactReplay, AResultThatDiffersInEachRunIsAnUnstableMismatch) {
  record_case("unstable");
  const Result result = replay();
  EXPECT_EQ(result.field("/mismatches"), "1") << result;
  EXPECT_EQ(result.field("/reads/unstable"), "1");
}

TEST_F(ExactReplay, BytesThatNothingWroteAreExcusedAndCounted) {
  environment["MALLOC_PERTURB_"] = "77";
  record_case("half_written");
  environment["MALLOC_PERTURB_"] = std::nullopt;
  const Result result = replay();
  EXPECT_EQ(result.field("/mismatches"), "0") << result;
  EXPECT_EQ(result.field("/reads/never_written"), "1");
}

TEST_F(ExactReplay, RoundingGoesByTheRealElementType) {
  for (const auto& [name, rounded] :
       {std::pair("wrong_float", false), {"wrong_integer", false}, {"rounded_float", true}}) {
    use(Driver::pocl);
    record_case(name);
    EXPECT_EQ(replay({"--reference", "rusticl.icd"}).field("/outcome/kind"), rounded ? "ok" : "wrong-result");
    EXPECT_EQ(replay({"--device", "rusticl.icd"}).field("/reads/rounded"), rounded ? "1" : "0") << name;
    // Only the program of a wrong result checks what it reads.
    Trace marked = recorded();
    marked.metadata.outcome.signature.kind = OutcomeKind::wrong_result;
    save_trace(marked, path("app.cltrace"));
    use(Driver::rusticl);
    EXPECT_EQ(run_exported().code, rounded ? 0 : 1) << name;
  }
}

}  // namespace
}  // namespace clrepro::test

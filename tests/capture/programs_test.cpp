#include "round_trip.h"
#include "source/macros.h"

namespace clrepro::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Headers : RoundTrip {
  void put(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories(path(name).parent_path());
    write_file(path(name), text);
  }

  /// The headers, all under "gone", define STEP.
  void expect_replay_without_files(const std::string& includes, const std::string& options) {
    put("main.cl", includes + "\nkernel void work(global int* x) { x[get_global_id(0)] += STEP; }");
    environment["OPTIONS"] = options;
    expect_unchanged({app("programs"), "from_file"});
    std::filesystem::remove_all(path("gone"));
    expect_faithful();
  }
};

TEST_F(Headers, FoundThroughOptionsBesideEachOtherAndAbove) {
  put("gone/inc/a.h", "#pragma once\r\n/* caf\xe9 */\r\n#include \"sub/b.h\"\r\n");
  put("gone/inc/sub/b.h", "\xEF\xBB\xBF#include \"c.h\"\n#include \"../../top.h\"\n#include <a.h>\n");
  put("gone/inc/sub/c.h", "#define ONE 1\n");
  put("gone/inc/c.h", "#define TWO 2\n");
  put("gone/top.h", "#define STEP (ONE + TWO)\n");
  expect_replay_without_files("#include \"a.h\"\n#include \"c.h\"", "-I gone/inc");
}

TEST_F(Headers, NamedAbsolutelyOrFromTheWorkingFolder) {
  put("gone/dépôt x/a.h", "#define ONE 1\n");
  put("gone/b.h", "#define STEP (ONE + 4)\n");
  expect_replay_without_files("#include \"" + path("gone/dépôt x/a.h").string() + "\"\n#include \"gone/b.h\"",
                              "-I .");
}

TEST_F(Headers, OfOneNameInTwoFoldersAreTheOnesThatTheDriverTook) {
  put("quoted.h", "#define ONE 1\n");
  put("angled.h", "#define TWO 2\n");
  for (const Driver driver : {Driver::pocl, Driver::rusticl}) {
    use(driver);
    put("gone/quoted.h", "#define ONE 10\n");
    put("gone/angled.h", "#define TWO 20\n");
    expect_replay_without_files("#include \"quoted.h\"\n#include <angled.h>\n#define STEP (ONE + TWO)",
                                "-I gone");
  }
}

TEST_F(Headers, ComputedByMacros) {
  put("gone/a.h", "#define NEXT M2S(WHERE/b.h)\n#include NEXT\n");
  put("gone/b.h", "#define STEP 6\n");
  expect_replay_without_files("#include M2S(WHERE/a.h)",
                              "-D WHERE=" + path("gone").string() + " -D XM2S(x)=#x -D M2S(x)=XM2S(x)");
}

TEST(Macros, PasteStringifyAndOfferEachDefinition) {
  Macros macros;
  for (const char* definition :
       {"TEXT(x) #x", "FILE(a, b) TEXT(a ## b.h)", "PICK FILE(v, 1)", "PICK <other.h>", "LOOP LOOP LOOP"})
    macros.define(definition);
  EXPECT_THAT(macros.expansions("PICK"), ElementsAre("\"v1.h\"", "<other.h>"));
  EXPECT_THAT(macros.expansions("LOOP"), ElementsAre("LOOP LOOP"));
}

TEST_F(RoundTrip, SurvivesAContextsCallbackThatComesWithoutItsData) {
  use(Driver::oclgrind);
  write_file(path("bad.cl"), "#error broken\n");
  EXPECT_EQ(record({app("run_source"), "bad.cl"}).code, 3);
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::build_error);
  EXPECT_EQ(replay().field("/same_as_recorded"), "true");
}

TEST_F(RoundTrip, ACachedBinaryBringsTheSourceThatWasSeenEarlier) {
  ASSERT_EQ(record({app("programs"), "cached_binary"}).code, 0);
  expect_unchanged({app("programs"), "cached_binary"});
  EXPECT_THAT(clrepro({"dump", "app.cltrace"}).out, HasSubstr("clCreateProgramWithBinary"));
  use(Driver::rusticl);
  EXPECT_THAT(expect_faithful().err, HasSubstr("built from its source"));
}

TEST_F(RoundTrip, ABinaryWithoutSourceIsNamedAndFromSourceMendsIt) {
  ASSERT_EQ(run({app("programs"), "cached_binary"}).code, 0);
  environment["XDG_CACHE_HOME"] = path("empty");
  EXPECT_THAT(record({app("programs"), "cached_binary"}).err, HasSubstr("--from-source"));
  EXPECT_EQ(replay({"--device", "rusticl.icd"}).code, 125);
  expect_unchanged({app("programs"), "cached_binary"}, {"--from-source"});
  expect_faithful({"--device", "rusticl.icd"});
}

}  // namespace
}  // namespace clrepro::test

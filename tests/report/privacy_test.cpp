#include "report/ticket/privacy.h"

#include <gmock/gmock.h>

#include "base/paths.h"
#include "minimizer/privacy.h"
#include "model/programs/build_steps.h"
#include "tests/support/calls.h"

namespace clrepro {
namespace {

const Identity someone{.folders = {"/srv/My Work/é", "/home/quill"}, .user = "quill", .host = "tower9"};

TEST(Privacy, CutsAnAbsolutePathDownToItsLastPart) {
  EXPECT_EQ(someone.redact("error: /opt/acme/src/k.cl:3:1: oops"), "error: .../k.cl:3:1: oops");
  EXPECT_EQ(someone.redact("-I/srv/My Work/é/secret/inc -DP=\"/mnt/a b/c d/e.h\""),
            "-I.../inc -DP=\".../e.h\"");
  EXPECT_EQ(someone.redact("in /home/quill, or /home/other"), "in ..., or ...");
}

TEST(Privacy, CutsPathsThatOnlyLookLikeTheSystemsOrHaveAServerOrATilde) {
  EXPECT_EQ(someone.redact("/library/acme/k.cl and /usr/libre/acme/x.h"), ".../k.cl and .../x.h");
  EXPECT_EQ(someone.redact("from ann@files.acme.com:/srv/plans/k.cl"), "from .../k.cl");
  EXPECT_EQ(someone.redact("see ~/acme/k.cl, ~ann/.plans/x.h"), "see .../k.cl, .../x.h");
  EXPECT_EQ(someone.redact("P=/opt/a/one:/opt/b/two"), "P=.../one:.../two");
  EXPECT_EQ(someone.redact_source("///data/plans/a.cl\n/*/data/plans/b.cl*/ //files/plans/c.cl, by Quill"),
            "//.../a.cl\n/*.../b.cl*/ //.../c.cl, by USER");
  EXPECT_EQ(someone.redact("x & ~mask/2"), "x & ~mask/2");
}

TEST(Privacy, CutsThePathsOfWindows) {
  const Identity user{.folders = {R"(C:\Users\Ann Quill)"}};
  EXPECT_EQ(user.redact(R"(C:\Users\Ann Quill\My Work\k.cl:3:1: oops)"), ".../k.cl:3:1: oops");
  EXPECT_EQ(user.redact(R"(in c:\users\ann quill, or D:/Users/other)"), "in ..., or ...");
  EXPECT_EQ(user.redact(R"(-I"C:\Users\bob\a b" -IE:\x\inc -I \\server\share\inc)"),
            R"(-I".../a b" -I.../inc -I .../inc)");
  EXPECT_EQ(user.redact_source(R"(char* p = "C:\\Users\\bob\\a.txt";)"), R"(char* p = ".../a.txt";)");
  EXPECT_EQ(without_folders(R"(-I C:\Users\bob\inc -DX=1)"), "-I .../inc -DX=1");
  for (const char* text :
       {R"(C:\Windows\System32\nvopencl64.dll)", R"(printf("x:\n"))", R"("a\\n")", "a ? b:/* c */ d"})
    EXPECT_EQ(user.redact(text), text);
}

TEST(Privacy, ReplacesTheNamesOnlyAsWholeWords) {
  EXPECT_EQ(someone.redact("quill@tower9: tranquill"), "USER@HOST: tranquill");
}

TEST(Privacy, LeavesWhatIsNoPathOfTheApplication) {
  for (const char* text :
       {"/usr/lib/x86_64-linux-gnu/libpocl.so.2", "https://example.org/a/b", "a/b/c", "./a.out", "1 / 2"})
    EXPECT_EQ(someone.redact(text), text);
}

TEST(Privacy, TouchesOnlyTheCommentsAndStringsOfSource) {
  EXPECT_EQ(
      someone.redact_source(
          "int quill = a /b/c;\r\n/* by quill, /home/quill/x/k.cl */ // caf\xe9\n#line 1 \"/opt/p/k.cl\"\n"),
      "int quill = a /b/c;\r\n/* by USER, .../k.cl */ // caf\xe9\n#line 1 \".../k.cl\"\n");
}

TEST(Privacy, CarriesOutRedirectsAndDropsIncludeFolders) {
  Trace trace;
  const Includes includes{.headers = {{"a.h", "int a;"}},
                          .redirects = {{{"", "\"/home/quill/p/a.h\""}, "a.h"}}};
  Call create = test::make_call(FunctionId::clCreateProgramWithSource, {}, ObjectId{1});
  set_source(create, "#include \"/home/quill/p/a.h\"\n", *trace.store);
  trace.append(create);
  trace.append(test::make_call(FunctionId::clBuildProgram, {{"program", Handle{ObjectId{1}}},
                                                            {"options", Bytes("-I /home/quill/p -DN=2")},
                                                            {"includes", to_value(includes, *trace.store)}}));
  EXPECT_THAT(find_leaks(trace, someone),
              testing::Contains("your user name, in what is given to clBuildProgram"));

  const Trace clean = without_private_inputs(trace, someone);
  EXPECT_EQ(joined_source(std::get<Call>(*clean.steps[0]).find(Role::source), *clean.store),
            "#include \"a.h\"\n");
  EXPECT_EQ(std::get<Call>(*clean.steps[1]).find(Role::options).text(), "-DN=2");
  EXPECT_THAT(find_leaks(clean, someone), testing::IsEmpty());
}

TEST(Privacy, AnAnonymizedTraceKeepsOnlyTheSpellingOfAnIncludeFolder) {
  Trace trace;
  for (const char* options : {"-I\"acme/secret plan\" -DN=2 -isystem ../acme", "-Iacme -DN=2"})
    trace.append(test::make_call(FunctionId::clBuildProgram,
                                 {{"program", Handle{ObjectId{1}}}, {"options", Bytes(options)}}));
  forget_host(trace);
  EXPECT_EQ(std::get<Call>(*trace.steps[0]).find(Role::options).text(),
            "-I\"include dir\" -DN=2 -isystem include");
  EXPECT_EQ(std::get<Call>(*trace.steps[1]).find(Role::options).text(), "-DN=2");
}

}  // namespace
}  // namespace clrepro

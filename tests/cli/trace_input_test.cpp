#include "script.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct TraceInput : Script {
  TraceInput() {
    std::filesystem::copy_file(source_file("traces/subbuffer_rect.cltrace"), path("a.cltrace"));
  }
};

TEST_F(TraceInput, IsReadWhateverItCameIn) {
  shell(R"sh(
    gzip -k a.cltrace
    clrepro report a.cltrace --no-replay -o ticket.zip && unzip -d 'the ticket' ticket.zip
    python3 -c 'import zipfile
with zipfile.ZipFile("mac.zip", "w") as z:
    z.writestr("__MACOSX/t/._a.cltrace", b"\0\5\26\7"); z.write("a.cltrace", "t/a.cltrace")
with zipfile.ZipFile("artifact.zip", "w") as z: z.write("ticket.zip")')sh");
  for (const std::string input : {"a.cltrace.gz", "'the ticket'", "mac.zip", "artifact.zip",
                                  "<(cat a.cltrace)", "- <ticket.zip", "/dev/stdin < <(cat a.cltrace.gz)"})
    EXPECT_EQ(shell("clrepro replay --json " + input).field("/outcome/kind"), "crash") << input;
}

TEST_F(TraceInput, IsNamedForWhatItIsIfItCannotBeRead) {
  EXPECT_THAT(shell("tar cf a.tar a.cltrace; clrepro info a.tar").err, HasSubstr("is a tar archive"));
  EXPECT_THAT(shell("mkdir empty; clrepro info empty").err, HasSubstr("folder with no .cltrace file"));
  EXPECT_THAT(shell("cp a.cltrace b.cltrace; clrepro info .").err, HasSubstr("folder of 2 traces"));
  EXPECT_THAT(shell("true | clrepro info -").err, HasSubstr("no trace came through"));
}

}  // namespace
}  // namespace clrepro::test

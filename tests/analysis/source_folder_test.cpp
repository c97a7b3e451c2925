#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct EditedSource : Session {
  /// Records `run` with this body, and with a header that defines STEP. Neither file outlives the recording.
  void record_kernel(const std::string& body) {
    write_file(path("step.h"), "#define STEP 1\n");
    write_file(
        path("k.cl"),
        "#include \"step.h\"\nkernel void run(global int* x) { int i = get_global_id(0); " + body + " }\n");
    record({app("run_source"), "k.cl", "-I. -DSCALE=2"});
    std::filesystem::remove(path("step.h"));
    std::filesystem::remove(path("k.cl"));
    ASSERT_EQ(clrepro({"extract", "app.cltrace", "-o", "my sourcé"}).code, 0);
  }

  void edit(const std::string& ending, const std::string& from, const std::string& to) const {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path("my sourcé"))) {
      std::string text = entry.path().extension() == ending ? read_file(entry.path()) : "";
      if (const std::size_t at = text.find(from); at != text.npos)
        return write_file(entry.path(), text.replace(at, from.size(), to));
    }
    FAIL() << "no file has " << from;
  }
};

TEST_F(EditedSource, FixesAWildWriteInTheHaystack) {
  record(haystack("wild_write.cl"));
  ASSERT_EQ(clrepro({"extract", "app.cltrace", "-o", "my sourcé"}).code, 0);
  EXPECT_EQ(replay({"--source", "my sourcé"}).field("/outcome/kind"), "crash");
  edit(".cl", "out[slot] = 1;", R"(if (slot < n) out[slot] = 1; else printf("slot %u\n", slot);)");
  const Result result = replay({"--source", "my sourcé", "-o", "fixed.cltrace"});
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_THAT(result.err, HasSubstr("slot 4294967295"));
  const Result again = clrepro({"replay", "fixed.cltrace", "--json"});
  EXPECT_EQ(again.field("/same_as_recorded"), "true") << again;
  EXPECT_EQ(again.field("/outcome/kind"), "ok");
}

TEST_F(EditedSource, HeadersAndOptionsCountAndChangedReadsAreListed) {
  record_kernel("x[i] = i * SCALE + STEP;");
  EXPECT_EQ(replay({"--source", "my sourcé"}).field("/mismatches"), "0");
  EXPECT_EQ(replay({"--options=-DSCALE=3"}).field("/changed_reads/0/text"), "the word at byte 4 is 4, not 3");
  edit(".h", "#define STEP 1\n", "\xEF\xBB\xBF#define STEP 5 // caf\xE9\r\n");
  edit(".options", "SCALE=2\n", "SCALE=4\r\n");
  EXPECT_EQ(replay({"--source", "my sourcé"}).field("/changed_reads/0/text"),
            "the word at byte 0 is 5, not 1");
  const std::string read = std::to_string(recorded().metadata.totals.calls - 1);
  EXPECT_EQ(clrepro({"inspect", "app.cltrace", "--call", read, "--source", "my sourcé", "--json"})
                .field("/arguments/0/max"),
            "257");
  EXPECT_THAT(clrepro({"extract", "app.cltrace", "-o", "my sourcé"}).err, HasSubstr("may be your edits"));
}

TEST_F(EditedSource, OneFileIsMatchedByItsKernels) {
  record_kernel("x[i] = 1;");
  const auto replay_with = [&](const std::string& text) {
    write_file(path("mine.cl"), text);
    return replay({"--source", "mine.cl"});
  };
  EXPECT_EQ(replay_with("__kernel void run(__global int* restrict y) { y[get_global_id(0)] = 2; }")
                .field("/mismatches"),
            "1");
  EXPECT_EQ(replay_with("kernel void run(global int* x) { x[0] = ; }").field("/outcome/kind"), "build-error");
  EXPECT_THAT(replay_with("kernel void other(global int* x) {}").err,
              HasSubstr("mine.cl matches no program"));
  const Result changed = replay_with("kernel void run(global int* x, int n) {}");
  EXPECT_EQ(changed.code, 2);
  EXPECT_THAT(changed.err, HasSubstr("changed from (global int *x) to (global int *x, int n)"));
}

}  // namespace
}  // namespace clrepro::test

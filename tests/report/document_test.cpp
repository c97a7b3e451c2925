#include "report/text/document.h"

#include <gmock/gmock.h>

#include "report/ticket/machine.h"

namespace clrepro {
namespace {

TEST(Document, KeepsMarkupInASentenceAsText) {
  EXPECT_EQ(markdown_line("<img src=x> [a](b) *c* _d_ CL_MEM &amp;\n# e"),
            R"(&lt;img src=x> \[a\](b) \*c\* \_d\_ CL_MEM &amp;amp;\\n\# e)");
  EXPECT_EQ(html_line("</script> & `<b>`"), "&lt;/script&gt; &amp; <code>&lt;b&gt;</code>");
}

TEST(Document, MakesCodeOnlyOfAPairOfSingleBackticks) {
  EXPECT_EQ(markdown_line("kernel `a_*b` Assertion `x > 0' failed"),
            R"(kernel `a_*b` Assertion \`x > 0' failed)");
  EXPECT_EQ(markdown_line("`<a>``<b>"), R"(\`&lt;a>\`\`&lt;b>)");
}

TEST(Document, FencesAListingWithMoreBackticksThanItHolds) {
  EXPECT_EQ(to_markdown({"T", {Listing{"a\n````\nb", "c"}}}), "\n## T\n\n`````c\na\n````\nb\n`````\n");
}

TEST(Document, ShowsAnySourceAsUtf8WithItsLines) {
  EXPECT_EQ(legible("\xef\xbb\xbf"
                    "a\r\n\tcaf\xe9 café\rb\x1b"),
            "a\n\tcaf\\xe9 café\nb\\x1b");
}

TEST(KernelLog, KeepsOnlyTheGpuDriversLinesWithoutSerialNumbers) {
  EXPECT_EQ(
      gpu_lines("<6>[ 0.0] Kernel command line: root=/dev/sda amdgpu.ras=1\n<6>[ 1.0] usb 1-1: new device\n"
                "<4>[ 2.0] NVRM: GPU Board Serial Number: 1234\n<4>[ 9.1] NVRM: Xid (PCI:0000:01:00): 31\n"),
      "[ 9.1] NVRM: Xid (PCI:0000:01:00): 31\n");
}

TEST(KernelLog, LeavesOutTheFaultsOfEarlierPrograms) {
  const std::string earlier = "[1] Xid 31\n[2] Xid 43\n";
  EXPECT_EQ(logged_since(earlier, earlier), "");
  EXPECT_EQ(logged_since(earlier, "[2] Xid 43\n[3] Xid 13\n"), "[3] Xid 13\n");
  EXPECT_EQ(logged_since(earlier, "[9] Xid 13\n"), "[9] Xid 13\n");
  EXPECT_EQ(logged_since("", earlier), earlier);
}

}  // namespace
}  // namespace clrepro

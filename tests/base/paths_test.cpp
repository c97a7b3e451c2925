#include "base/paths.h"

#include <gtest/gtest.h>

namespace clrepro {
namespace {

TEST(WindowsNames, OrdinaryOnesArePlain) {
  for (const char* name : {"a.h", "sub/./é b.h", "console.h", "com10.h", "auxiliary/x.h", ".hidden"})
    EXPECT_TRUE(is_plain_windows_name(name)) << name;
}

TEST(WindowsNames, DrivesBackslashesStreamsAndDevicesAreNot) {
  for (const char* name :
       {"C:x.h", "c:/x.h", "..\\x.h", "\\x.h", "a.h:stream", "NUL", "sub/aux.h", "Com1.tar.h", "lpt².h",
        "con .h", "CONOUT$", ".. /x.h", "a./x.h", "x.h ", "caf\xe9.h", "a\tb"})
    EXPECT_FALSE(is_plain_windows_name(name)) << name;
}

}  // namespace
}  // namespace clrepro

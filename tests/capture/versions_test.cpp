// The versions that a CUDA ticket gives.
#include "capture/recorder/versions.h"

#include <gmock/gmock.h>

#include "base/files.h"

namespace clrepro {
namespace {

TEST(Versions, ComeFromALibrarysRealNameAndThePackageThatHasIt) {
  const ScratchFolder scratch;
  const std::filesystem::path packages = scratch.path() / "site-packages";
  for (const char* folder : {"lib", "torch-2.4.0.dist-info", "jax-0.9.dist-info"})
    std::filesystem::create_directories(packages / folder);
  write_file(packages / "lib/libcudnn.so.9.1.0", "");
  std::filesystem::create_symlink("libcudnn.so.9.1.0", packages / "lib/libcudnn.so.9");
  write_file(packages / "torch-2.4.0.dist-info/RECORD", "lib/libcudnn.so.9.1.0,,\n");
  write_file(packages / "jax-0.9.dist-info/RECORD", "jax/__init__.py,,\n");
  std::vector<std::string> versions;
  EXPECT_TRUE(add_versions(versions, "Python 3.12.1"));
  EXPECT_TRUE(add_versions(versions, packages / "lib/libcudnn.so.9"));
  EXPECT_FALSE(add_versions(versions, packages / "lib/libcudnn.so.9"));
  EXPECT_THAT(versions, testing::ElementsAre("Python 3.12.1", "libcudnn.so.9.1.0", "torch 2.4.0"));
}

}  // namespace
}  // namespace clrepro

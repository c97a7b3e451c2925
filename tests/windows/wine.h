// Runs the Windows build under Wine, in each width that the prefix has. scripts/test-windows provides the
// prefix.
#pragma once

#include "tests/support/session.h"

namespace clrepro::test {

/// The parameter is the width of the application.
class OnWindows : public Session, public ::testing::WithParamInterface<int> {
 protected:
  OnWindows() {
    std::filesystem::create_directory_symlink(source_file("tests/apps/cases"), path("cases"));
    std::filesystem::create_directory_symlink(apps(GetParam()), path("apps"));
  }

  static std::filesystem::path apps(int bits) {
    return built_file(bits == 32 ? "windows/apps32" : "windows/apps");
  }

  Result wine(std::vector<std::string> argv) const {
    argv.insert(argv.begin(), "wine");
    return run(argv);
  }

  Result clrepro_exe(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), built_file("windows/bin/clrepro.exe"));
    return wine(arguments);
  }

  /// `clrepro.exe record -o app.cltrace FLAGS -- APPLICATION`.
  Result record(const std::vector<std::string>& application, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"record", "-o", "app.cltrace"});
    flags.emplace_back("--");
    flags.insert(flags.end(), application.begin(), application.end());
    return clrepro_exe(flags);
  }

  Result replay_on_windows() const { return clrepro_exe({"replay", "app.cltrace", "--json", "--yes"}); }

  /// Builds `folder`/repro.c, in the C that MSVC takes too, and runs it.
  Result run_repro_on_windows(const std::string& folder, int bits) const {
    const Result built =
        run({std::string(bits == 32 ? "i686" : "x86_64") + "-w64-mingw32-gcc-posix", "-std=c11", "-Wall",
             "-Wextra", "-Wvla", "-Wpointer-arith", "-pedantic", "-Werror", "-Wno-unused-parameter",
             "-isystem", built_file("windows/x86_64/headers"), folder + "/repro.c", "-L", apps(bits),
             "-lOpenCL", "-o", folder + "/a.exe"});
    EXPECT_EQ(built.code, 0) << built;
    return run({"env", "-C", folder, "wine", "a.exe"});
  }

  Result run_repro_on_linux(const std::string& folder) const {
    return run({"env", "-C", folder, "sh", "-c", "cc repro.c -lOpenCL -lpthread && ./a.out"});
  }
};

inline std::vector<int> available_widths() {
  const char* const prefix = std::getenv("WINEPREFIX");
  return prefix && std::string_view(prefix).ends_with("both") ? std::vector{64, 32} : std::vector{64};
}

}  // namespace clrepro::test

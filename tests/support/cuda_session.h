// Runs the programs of tests/apps/cuda on the test driver, or with CLREPRO_TEST_GPU set on the machine's own.
#pragma once

#include <cstdlib>

#include "replay/runner.h"
#include "tests/support/session.h"

namespace clrepro::test {

class CudaSession : public Session {
 protected:
  CudaSession() {
    if (!on_gpu()) use_test_driver();
  }

  static bool on_gpu() { return std::getenv("CLREPRO_TEST_GPU") != nullptr; }

  void use_test_driver() {
    environment["LD_LIBRARY_PATH"] = app("cuda").string() + ":" + app("sanitizer").string();
    environment.try_emplace("CLREPRO_NVRTC", app("sanitizer/libsanitizer-public.so"));
  }

  static std::vector<std::string> program(const std::string& scenario) {
    return {app("cuda_programs"), scenario};
  }

  /// For a runner in the test's own process.
  RunOptions warm_options() const {
    RunOptions options{.warm = true, .verify = true};
    for (const auto& [name, value] : environment)
      if (value) options.place.environment[name] = *value;
    return options;
  }

  /// Builds and runs the C of a trace or a ticket.
  Result run_exported(const std::string& trace) const {
    EXPECT_EQ(clrepro({"export", trace, "-o", "c"}).code, 0);
    const Result built =
        run({"sh", "-c", "cd c && cc -std=c99 -Wall -Wextra -Werror repro.c -L\"$0\" -lcuda", app("cuda")});
    EXPECT_EQ(built.code, 0) << built;
    return run({"sh", "-c", "cd c && ./a.out"});
  }
};

/// For what no real GPU does on demand.
class CudaTestDriver : public CudaSession {
 protected:
  CudaTestDriver() { use_test_driver(); }
};

}  // namespace clrepro::test

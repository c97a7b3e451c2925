// Runs the kernels of tests/apps/cuda/kernels, which NVRTC or nvcc compiles.
#pragma once

#include "source/words.h"
#include "tests/support/cuda_session.h"

namespace clrepro::test {

class CudaSamples : public CudaSession {
 protected:
  CudaSamples() {
    environment["CLREPRO_NVRTC"] = NVRTC_LIBRARY;
    environment["PATH"] = std::filesystem::path(NVCC_PROGRAM).parent_path().string() + ":/usr/bin:/bin";
  }

  /// The test driver then makes its reports. Beside a GPU, the toolkit's own program is always in use.
  void use_sanitizer() {
    if (environment.contains("LD_LIBRARY_PATH"))
      environment["PATH"] = source_file("tests/apps/cuda").string() + ":" + *environment["PATH"];
  }

  static std::string kernels(const std::string& file) {
    return source_file("tests/apps/cuda/kernels") / file;
  }

  Result record_sample(const std::string& file, const std::string& kernel) const {
    return record({app("cuda_samples"), file, kernel});
  }

  /// As an application that brings `tally` compiled.
  void record_ptx() const {
    ASSERT_EQ(run({NVCC_PROGRAM, "-ptx", "-lineinfo", kernels("tally.cu"), "-o", "tally.ptx"}).code, 0);
    record_sample("tally.ptx", "tally");
  }

  /// A copy of tally.cu without its bug.
  std::string fixed_tally() const {
    std::string text = read_file(kernels("tally.cu"));
    write_file(path("fixed.cu"), text.insert(text.find("value; }"), "value < 0 ? 0 : "));
    return "fixed.cu";
  }

  Result minimize(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"minimize", "app.cltrace", "-o", "small.cltrace", "--json"});
    return clrepro(flags);
  }

  std::string small_source() const { return clrepro({"dump", "small.cltrace", "--source"}).out; }
};

/// For what no real GPU does on demand.
class CudaSamplesOnTestDriver : public CudaSamples {
 protected:
  CudaSamplesOnTestDriver() { use_test_driver(); }
};

}  // namespace clrepro::test

// A trace that the search considers.
#pragma once

#include <filesystem>
#include <string>

#include "format/trace.h"
#include "model/editing/draft.h"

namespace clrepro {

struct Candidate {
  explicit Candidate(Trace whole, std::filesystem::path source = {})
      : trace(std::move(whole)), fingerprint(clrepro::fingerprint(trace)), file(std::move(source)) {}

  Trace trace;
  std::string fingerprint;
  /// A file on this machine that holds the same calls, if there is one. It saves writing them out.
  std::filesystem::path file;
};

}  // namespace clrepro

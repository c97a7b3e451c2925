// What the analyses must ask an API.
#pragma once

#include "analysis/explain/inquiry.h"
#include "analysis/sources/source_folder.h"

namespace clrepro {

struct AnalysisBackend {
  /// Adds to the facts that the recording shows.
  void (*gather)(Inquiry& inquiry, Evidence& facts);
  /// The trace with the user's source, ready to be replayed. Throws Error.
  Trace (*edit_source)(const Trace& trace, const SourceEdits& edits);
};
AnalysisBackend analysis_backend(ApiName api);

}  // namespace clrepro

// Traces of releases 0.1.0 and 0.2.0 hold some facts only as sentences. This is the one place that reads
// those.
#pragma once

#include "format/metadata.h"

namespace clrepro {

/// Fills in the kinds and calls of gaps, and the symptoms, lines and references of outcomes.
void migrate_sentences(Metadata& metadata);

}  // namespace clrepro

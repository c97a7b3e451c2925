// Takes a trace out of a zip or a gzipped file.
#pragma once

#include <string>

#include "base/files.h"

namespace clrepro {

// Both give a file that has no name, and throw Error with `name` in it.

/// The zip's first entry that ends in .cltrace, or else its only zip.
Descriptor unzip_trace(const Descriptor& zip, const std::string& name);
/// As much as can be read of it, since a cut trace is of use too.
Descriptor gunzip(const Descriptor& packed, const std::string& name);

}  // namespace clrepro

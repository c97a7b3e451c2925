// Takes the trace out of a ticket.
#pragma once

#include "base/files.h"

namespace clrepro {

/// The zip's first entry that ends in .cltrace, as a file that has no name. Throws Error if there is none.
Descriptor unzip_trace(const std::filesystem::path& zip);

}  // namespace clrepro

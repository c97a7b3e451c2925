// What drivers tell a context's callback. A GPU's driver explains a fault nowhere else.
#pragma once

#include <string>

#include "format/api/invoke.h"
#include "format/call.h"

namespace clrepro {

/// Gives the context that this call makes our callback.
void listen_to_context(const Call& call, Words& words);

/// The last message, for a call that has failed with this status.
std::string context_message(std::int32_t status);

}  // namespace clrepro

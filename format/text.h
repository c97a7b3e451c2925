// The names of constants, signals and sorts of object.
#pragma once

#include <string>

#include "base/text.h"
#include "format/call.h"

namespace clrepro {

/// The constants of the OpenCL headers for a number, as valid C: "CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR".
std::string constant_name(Names names, std::uint64_t value);
/// How to name the value that follows `key` in a property list.
Names property_names(std::uint64_t key);
/// "SIGSEGV".
std::string signal_name(int signal);

/// "queue" for ObjectType::queue. A line calls an object by this and its id.
std::string_view name_of(ObjectType type);

}  // namespace clrepro

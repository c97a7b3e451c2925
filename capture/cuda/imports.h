// Redirects the calls that a loaded library makes to a function of another.
#pragma once

#include <string_view>

namespace clrepro::cuda_layer {

/// `library` is a handle of dlopen's. Returns whether it imports that symbol. Only for x86-64.
bool redirect_import(void* library, std::string_view symbol, const void* replacement);

}  // namespace clrepro::cuda_layer

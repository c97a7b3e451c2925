// This process as code inside an application sees it: its libraries, threads and stack. It needs only libc
// and throws nothing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace clrepro {

/// For good, and with its symbols open to later libraries. Null on failure, with the reason in `error`.
void* load_library(const char* name, std::string& error);
/// Without a library, it searches all that are loaded.
void* find_symbol(void* library, const char* name);
/// The path of the library that holds the address; empty if none does.
std::string library_at(const void* address);
/// Changes when a library is loaded or unloaded.
std::uint64_t library_changes();

/// Fills `addresses` from the calling thread's stack, the innermost first, and returns how many it has.
std::size_t return_addresses(std::span<std::uint64_t> addresses);
int own_thread_id();
/// Prints "clrepro: warning: " and the sentence, past the application's own streams.
void warn_from_inside(std::string_view sentence);

}  // namespace clrepro

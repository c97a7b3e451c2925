// Recognises a function that has no symbol, wherever the linker has put it.
#pragma once

#include <cstdint>
#include <string>

struct Elf;

namespace clrepro {

/// For the function around an address of the file's own: a hash of the strings that it refers to, or if there
/// are none, of its code without the distances to other things. Empty if the file does not say where the
/// function lies.
std::string landmark_at(Elf* elf, std::uint64_t address);

}  // namespace clrepro

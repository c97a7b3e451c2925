// How much memory the C library gave the application behind a pointer.
#pragma once

#include <cstdint>

namespace clrepro::layer {

/// The size of the block from malloc that begins at `address`, if that is sure and less than `needed`; else
/// zero. It knows glibc's main heap and its large, mapped blocks. The memory at `address` must be readable.
std::uint64_t short_allocation_at(std::uint64_t address, std::uint64_t needed);

}  // namespace clrepro::layer

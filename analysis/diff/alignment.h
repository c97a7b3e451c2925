// Pairs up the equal items of two long sequences that are mostly alike.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace clrepro {

/// Items that only one sequence has, and then `common` items that both have.
struct Stretch {
  std::size_t only_first = 0;
  std::size_t only_second = 0;
  std::size_t common = 0;
};

/// In time linear in the lengths. After a difference it takes the nearest place where both agree again.
std::vector<Stretch> align(std::span<const std::uint64_t> first, std::span<const std::uint64_t> second);

}  // namespace clrepro

// Windows lists written pages only for memory that was allocated with that wish, so the layer compares.
#include "base/written_pages.h"

namespace clrepro {

std::unique_ptr<WrittenPages> WrittenPages::watch(std::uint64_t, std::uint64_t) { return nullptr; }

WrittenPages::~WrittenPages() {}

bool WrittenPages::take(std::uint64_t, std::uint64_t, const Visit&, const Visit&) { return false; }

}  // namespace clrepro

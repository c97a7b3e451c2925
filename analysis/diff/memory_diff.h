// Replays two traces, each on its own device, and finds the first launch after which their memory differs.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/inspect.h"

namespace clrepro {

/// Of each pair, the first is the first trace's.
struct MemoryDiff {
  std::uint64_t launches_alike = 0;
  /// The launches that come next, if there are any. They are paired by their order.
  std::array<std::optional<std::uint64_t>, 2> calls;
  std::array<std::string, 2> kernels;
  std::vector<std::array<Inspected, 2>> arguments;  ///< whose memory or value differs there
  std::array<Outcome, 2> outcomes;                  ///< of the replays
  std::vector<std::string> unchecked;

  bool same() const { return !calls[0] && !calls[1]; }
};

/// An empty device is the recorded one. Throws Error for a trace that cannot run here, and if the traces are
/// of two drivers and only one is to be had.
MemoryDiff diff_memory(const std::array<std::filesystem::path, 2>& files,
                       const std::array<std::string, 2>& devices, const Cancelled& cancelled);

/// Lines, each with its end.
std::string memory_diff_text(const MemoryDiff& diff);
void to_json(Json& json, const MemoryDiff& diff);

}  // namespace clrepro

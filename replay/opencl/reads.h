// What a replay reads back: checked against the trace, or written into a new one.
#pragma once

#include "format/writer.h"
#include "replay/opencl/blocks.h"
#include "replay/protocol.h"
#include "replay/rounding.h"

namespace clrepro {

/// Tells the runner of a mismatch, and returns a sentence on it.
std::optional<std::string> check_readback(const Readback& read, const Blocks& blocks, const ChunkStore& store,
                                          Leeway leeway, Progress& progress);

/// Writes a Readback with what the range holds now, if the host can see it.
void observe_range(const HostRange& range, std::uint64_t call, ThreadId thread, const Blocks& blocks,
                   Writer& writer);

}  // namespace clrepro

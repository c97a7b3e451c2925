// A whole trace in memory, for the commands that edit one or look back and forth in it.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "base/files.h"
#include "format/call.h"
#include "format/chunk_store.h"
#include "format/metadata.h"
#include "format/writer.h"

namespace clrepro {

/// Copies share their steps and their store, so a copy with a few edits is cheap.
struct Trace {
  Metadata metadata;
  std::vector<std::shared_ptr<const Step>> steps;
  std::shared_ptr<ChunkStore> store = std::make_shared<ChunkStore>();

  void append(Step step) { steps.push_back(std::make_shared<const Step>(std::move(step))); }
};

struct TraceTooLarge : Error {
  using Error::Error;
};

/// How many bytes the steps of a trace may take on this machine, as `sizeof` and their texts count them.
std::uint64_t loadable_size();

/// Throws TraceTooLarge before the memory runs out. Warns on standard error if the file is cut or damaged.
/// `data` are traces with chunks that it leaves out.
Trace load_trace(const std::filesystem::path& path, const std::vector<std::filesystem::path>& data = {});

/// Replaces `path` only once the new trace is whole. Calls are numbered anew by their position; the caller
/// sees to the call numbers in the outcome.
void save_trace(const Trace& trace, const std::filesystem::path& path,
                Writer::Chunks which = Writer::Chunks::all);

Totals count(const Trace& trace);

}  // namespace clrepro

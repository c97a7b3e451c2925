// Well-formed steps of every shape, made from seeds.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "format/trace.h"

namespace clrepro::test {

/// `size` bytes that depend on the seed alone, and do not compress.
std::string noise(std::uint64_t seed, std::size_t size);

/// A call whose values depend on the seed and on the names in its row. A plain one has no Null or Invalid.
Call sample_call(const Function& row, std::uint64_t seed, bool plain, ChunkStore& store);
/// A step for each seed, on three threads, with calls that overlap and callbacks.
Trace sample_trace(std::span<const std::uint64_t> seeds);
/// Every field has a value of its own.
Metadata sample_metadata();

std::vector<Step> steps_of(const Trace& trace);
/// All the data behind the trace's blobs, joined.
std::string data_of(const Trace& trace);
/// As `load_trace`, but silent; `damage` gets the reader's sentence.
Trace read_through(const std::filesystem::path& path, std::string* damage = nullptr);

}  // namespace clrepro::test

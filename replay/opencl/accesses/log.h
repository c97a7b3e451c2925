// What the three sides of an access check share. The runner sends the player a plan with rewritten programs.
// The player launches those in place of the trace's own, with a log buffer as one more argument, and sends
// back what they wrote there.
#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "replay/touched_json.h"

namespace clrepro::opencl::access_log {

/// The parts of the log buffer, in words of 64 bits. runtime.cpp has the kernels' side.
inline constexpr std::uint64_t spare_words = 512;
inline constexpr std::uint64_t record_words = 6;
inline constexpr std::uint64_t most_records = 2048;
inline constexpr std::uint64_t traced_sites = 1024;
inline constexpr std::uint64_t key_count = 4096;
inline constexpr std::uint64_t zeros_at = 0;  ///< a bad read goes here, and a bad write to the next part
inline constexpr std::uint64_t sink_at = zeros_at + spare_words;
inline constexpr std::uint64_t records_at = sink_at + spare_words;
/// The traced work-item's last access by each site.
inline constexpr std::uint64_t trace_at = records_at + most_records * record_words;
/// For each site and problem: the lowest work-item that had it, and a count.
inline constexpr std::uint64_t keys_at = trace_at + traced_sites * record_words;
inline constexpr std::uint64_t header_at = keys_at + key_count;

struct LogHeader {
  std::uint64_t records = 0;
  std::uint64_t regions = 0;          ///< that follow the header; the maps follow those
  std::uint64_t traced_plus_one = 0;  ///< a work-item; the kernel clears it at the access below
  std::uint64_t last_site = 0;
  std::uint64_t last_offset = 0;
};

/// What one argument, or one allocation, lets the kernel touch.
struct Region {
  std::uint64_t address = 0;  ///< the kernel fills in that of an argument
  std::uint64_t before =
      0;  ///< the bytes before the argument's pointer; for an image, its Channels and its depth
  std::uint64_t size = 0;        ///< for an image, its width and its height
  std::uint64_t is_watched = 0;  ///< if not, the kernel ignores the rest for an access that is in bounds
  // Maps with one byte for each byte of the region, by their offsets in the log; zero for none.
  std::uint64_t written_map = 0;
  std::uint64_t read_map = 0;
  std::uint64_t reports_unwritten = 0;
  std::uint64_t watched_plus_one = 0;  ///< the offset whose writer is looked for
};

/// Which of the functions for images may be used on one.
enum Channels : std::uint8_t { any_channels, float_channels, int_channels, uint_channels, refuses_nan = 4 };

/// Regions have the index of their argument, then come allocations, and the program's own arrays from here
/// on.
inline constexpr std::uint64_t first_array = 0x8000;
inline constexpr std::uint64_t null_region = 0xfffe;
inline constexpr std::uint64_t unknown_region = 0xffff;

/// A record's problem is a BadAccess::Problem, or this.
inline constexpr std::uint64_t watched_write = 6;

inline constexpr std::uint64_t has_first_bytes = 1 << 24;  ///< in the problem of a traced access

struct Record {
  std::uint64_t site = 0;  ///< the upper half is the site of the work-item's last overflow plus one; in the
                           ///< trace, the first bytes read
  /// The problem in the low byte, then a byte that is one if it is far, then the work-item's earlier faults.
  /// The upper half is a count, of the launch's such problems or of the elements that a traced site touched.
  std::uint64_t problem = 0;
  std::uint64_t item = 0;    ///< counted along the first dimension first, without the launch's offset
  std::uint64_t offset = 0;  ///< in bytes, or in pixels
  std::uint64_t size = 0;    ///< of the region; for an image, the coordinates in 32, 20 and 12 bits
  std::uint64_t region = 0;  ///< its number in 16 bits, then its element's size and the access's, in 24 each
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, site, problem, item, offset, size, region)

enum class ParameterSort : std::uint8_t { other, memory, local, image };

struct PlannedProgram {
  std::string source;
  std::string options;
  bool hides_writes = false;  ///< it hands a pointer to a function whose accesses are not known
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedProgram, source, options, hides_writes)

struct PlannedKernel {
  std::size_t program = 0;
  std::vector<ParameterSort> parameters;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedKernel, program, parameters)

struct Plan {
  std::vector<PlannedProgram> programs;
  std::map<std::uint64_t, PlannedKernel> kernels;  ///< by their ids
  std::vector<std::uint64_t> launches;             ///< in order
  bool ends_at_fault = true;
  bool plays_to_end = false;
  bool finds_unwritten = false;
  bool finds_nan = false;
  bool lists_touched = false;
  // As in LogHeader.
  std::uint64_t traced_plus_one = 0;
  std::uint64_t last_site = 0;
  std::uint64_t last_offset = 0;
  std::uint64_t watched_root = 0;  ///< the buffer or the image in which the writer of one byte is looked for
  std::uint64_t watched_byte = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, programs, kernels, launches, ends_at_fault, plays_to_end,
                                   finds_unwritten, finds_nan, lists_touched, traced_plus_one, last_site,
                                   last_offset, watched_root, watched_byte)

/// Sent for a launch that has something to tell.
struct LaunchLog {
  std::uint64_t call = 0;
  std::string obstacle;  ///< why it ran unchecked, if it did
  std::vector<Record> records;
  std::vector<Record> traced;
  std::vector<std::uint64_t> allocations;         ///< the ids of the regions that follow the arguments
  std::map<std::uint32_t, TouchedBytes> touched;  ///< by argument
  std::uint64_t results =
      0;  ///< after a read of unwritten bytes: a hash of its memory, without the fill pattern
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchLog, call, obstacle, records, traced, allocations, touched, results)

template <class Message>
std::string packed(const Message& message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

template <class Message>
Message unpacked(const std::string& bytes) {
  return nlohmann::json::from_cbor(bytes).get<Message>();
}

}  // namespace clrepro::opencl::access_log

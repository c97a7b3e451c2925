// Host memory in the exported program: blocks, what is stored in them, and what is expected of them.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "report/export/opencl/c_file.h"
#include "report/export/opencl/lookahead.h"

namespace clrepro::c {

class HostBlocks {
 public:
  HostBlocks(CFile& file, const Lookahead& lookahead) : file_(file), lookahead_(lookahead) {}

  /// The pointer for a call, behind the statements that allocate and fill its memory.
  std::string argument(const HostRange& range);
  /// A pointer to bytes that the driver copies at once.
  std::string bytes(const Value& data);
  void store(const HostRange& range);
  void expect(const HostRange& range, const ResultType& type);

  /// Notes the variables that hold the pitches of a mapped image; they are empty for a buffer.
  void mapped(const Call& map, const std::string& row_pitch, const std::string& slice_pitch);
  /// Frees a plain block that nothing will use again, if the program would otherwise hoard memory.
  void done_with(ObjectId block);

 private:
  struct Pitches {
    Extent recorded;
    std::string row;
    std::string slice;
  };
  struct Place {
    std::string start;
    std::string row_pitch;
    std::string slice_pitch;
    bool contiguous = false;
  };

  /// Whether the block is new, and so holds zeros.
  bool allocate(const HostRange& range);
  std::string pointer(ObjectId block, std::uint64_t offset);
  Place place_of(const HostRange& range);
  void fill(const HostRange& range, bool zeroed);
  std::optional<unsigned char> single_byte(const Value& data) const;
  /// `memory`, which holds `data`, inside a call for each allocation that it points into.
  std::string rebased(std::string memory, std::uint64_t size, const Value& data);

  CFile& file_;
  const Lookahead& lookahead_;
  std::unordered_map<ObjectId, Pitches> images_;
  std::unordered_map<ObjectId, std::size_t> mentions_;  ///< so far, of plain blocks that can be freed
};

}  // namespace clrepro::c

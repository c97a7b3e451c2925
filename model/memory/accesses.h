// What a kernel did to memory, as a checker on the device saw it.
#pragma once

#include "format/api/extent.h"
#include "model/finding.h"
#include "model/memory/byte_ranges.h"
#include "source/parameters.h"

namespace clrepro {

struct SourcePlace {
  std::string file;  ///< as in Finding
  unsigned line = 0;
  std::string text;
};

/// One access by one work-item.
struct MemoryAccess {
  std::uint64_t launch = 0;  ///< its call
  std::string kernel;
  ObjectId program{};
  Triple work_item{};       ///< its global id
  unsigned dimensions = 1;  ///< zero if the work-item is not known
  SourcePlace place;
  std::uint32_t site = 0;  ///< the checker's number for that expression
  bool reads = false;
  bool writes = false;
  ElementType type;  ///< of the numbers that it reads or writes

  // The array or the image that the access is meant for.
  std::string array;  ///< its name in the source; empty if the pointer leads nowhere
  std::optional<std::uint32_t> argument;
  ObjectId memory{};        ///< zero for local, private and constant arrays
  std::uint64_t start = 0;  ///< where in that memory the array begins
  std::uint64_t size = 0;   ///< in bytes
  std::uint64_t element_size = 1;
  Triple image_region{};  ///< zeros unless it is an image

  std::int64_t offset = 0;  ///< in bytes, from the array's beginning
  std::uint64_t bytes = 0;
  std::array<std::int64_t, 3> pixel{};
  std::optional<std::uint32_t>
      first_bytes;  ///< up to four, as a traced work-item has read them from a buffer
  std::string index =
      {};  ///< of an element that no source names, by its tensor's shape if it has one: "[2, 509]"

  bool is_image() const { return image_region[0] != 0; }
  /// The index of the first element that it touches, or if it crosses the array's end, of the first beyond.
  std::int64_t element() const;
};

/// "curve[252]", or "pixel (300, 150) of `src`".
std::string element_text(const MemoryAccess& access);
/// "200,017", or "(300, 150)".
std::string work_item_text(const MemoryAccess& access);

struct BadAccess : MemoryAccess {
  enum class Problem : std::uint8_t {
    outside,
    misaligned,
    wrong_channel_type,
    not_waited_for,  ///< an asynchronous copy
    unwritten,       ///< it reads what nothing has written
    nan_to_integer,  ///< it stores a NaN in an image of integers
    wrapped,    ///< it lies where a 32-bit offset of the element at `index` leads once that has overflowed
    elsewhere,  ///< far from all of the launch's arrays
    freed,      ///< at a pointer into a framework's pool, where it has no tensor
    race,       ///< a write to memory that a work-group shares, with no barrier between it and `other_place`
  };
  Problem problem = Problem::outside;
  Proof proof = Proof::proven;
  std::uint64_t count = 1;  ///< of such accesses by that expression in the launch
  bool is_far = false;      ///< over a mebibyte outside, where an access is apt to kill the kernel
  std::optional<SourcePlace> overflow;  ///< of a signed multiplication that went into the index
  std::string function;                 ///< the built-in one that made it, if one did
  std::string guessed_macro;            ///< of the driver's, on which the kernel's code depends
  std::string tensor = {};              ///< its type and shape, if the array is one
  SourcePlace other_place = {};
};

/// For Problem::wrapped: "4.3 GB before argument 2, as if ...".
std::string wrapped_offset_text(const BadAccess& access);

/// With the access's place, work-item and element, and that line's number behind the sentence.
Finding finding_at(const MemoryAccess& access, FindingKind kind, std::string sentence);
/// With no side taken.
Finding finding_of(const BadAccess& access);

/// In bytes. Of a larger buffer they are not listed.
inline constexpr std::uint64_t largest_touched_memory = std::uint64_t{256} << 20;

/// The bytes of an argument that a launch touched, counted from where the argument points.
struct TouchedBytes {
  std::vector<ByteRange> reads;
  std::vector<ByteRange> writes;
};

/// The same for an array that is known by its addresses, counted from the first.
struct TouchedArray {
  ByteRange addresses;
  TouchedBytes touched;

  /// For a part of the array, counted from the beginning of that part.
  TouchedBytes within(ByteRange part) const;
};

}  // namespace clrepro

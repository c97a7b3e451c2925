// What a trace may hold. A reader refuses more, so that no file can exhaust its time or memory.
#pragma once

#include <cstdint>

namespace clrepro {

inline constexpr std::uint32_t current_format_version = 1;

/// Of one frame, uncompressed.
inline constexpr std::uint64_t max_frame_size = std::uint64_t{32} << 20;
/// From a frame's size in the file to its uncompressed size. The Writer pads frames that would exceed it.
inline constexpr std::uint64_t max_expansion = 512;
/// Of lists within lists.
inline constexpr int max_nesting = 6;
/// Of data that is read into memory in one piece: a program, a header, a binary.
inline constexpr std::uint64_t max_whole_size = std::uint64_t{256} << 20;
/// Of the steps held back while a call waits for its return. Beyond it the call counts as never returning.
inline constexpr std::uint64_t max_lookahead = std::uint64_t{256} << 20;
/// Of all steps, for the commands that load a whole trace: about 15 million calls.
inline constexpr std::uint64_t max_loaded_size = std::uint64_t{8} << 30;
/// Of calls and callbacks that are open at once.
inline constexpr std::uint64_t max_open_calls = 65536;
/// Of a list in the metadata.
inline constexpr std::uint64_t max_list_size = 65536;
/// Of all the stacks of an outcome together.
inline constexpr std::uint64_t max_stack_frames = 262144;
/// Of a call site, and of one frame with the functions that are inlined in it.
inline constexpr std::uint64_t max_site_lines = 8;
/// Of a kernel's name where it is shown or searched for; the rest is left out.
inline constexpr std::uint64_t max_name_size = 4096;
/// Of the trace in a zip.
inline constexpr std::uint64_t max_zipped_size = std::uint64_t{16} << 30;

}  // namespace clrepro

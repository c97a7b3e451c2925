// The two columns of the API table that say what a call does and what each parameter is for. Code outside an
// API's own folders knows calls by these alone.
#pragma once

#include <array>
#include <cstdint>

namespace clrepro {

/// What a parameter is for. No row has one role twice.
enum class Role : std::uint8_t {
  none,
  // Objects.
  context,
  device,
  devices,
  queue,  ///< that the command goes to, or a list of such
  program,
  kernel,
  kernels,         ///< where the driver puts all those of a program
  command_buffer,  ///< that the call adds to, or runs
  memory,          ///< the one buffer or image of a command; the parent of a sub-buffer
  source_memory,
  destination_memory,
  // Order.
  blocking,
  wait_list,
  event,          ///< that the command makes
  subject_event,  ///< that the call sets, asks about or hangs a callback on
  execution_status,
  sync_points,  ///< those that a command in a command buffer waits for
  sync_point,   ///< and its own
  // Settings, arguments and queries.
  flags,
  map_flags,
  properties,
  index,
  value,  ///< of a kernel's argument or setting, or a fill's pattern
  query,
  answer,
  answer_room,
  answer_size,
  // Places in memory, in bytes or pixels.
  size,
  offset,
  source_offset,
  destination_offset,
  sub_range,  ///< a sub-buffer's offset and size
  region,
  origin,
  source_origin,
  destination_origin,
  host_origin,
  row_pitch,  ///< in `memory`
  slice_pitch,
  source_row_pitch,
  source_slice_pitch,
  destination_row_pitch,
  destination_slice_pitch,
  host_row_pitch,  ///< behind `pointer`; a map call gives them out
  host_slice_pitch,
  pointer,  ///< the one pointer of a call, into host memory or an allocation
  source_pointer,
  destination_pointer,
  // New images.
  image_format,
  width,
  height,
  depth,
  // Programs.
  source,
  source_count,
  binary,         ///< code that is compiled already, for one driver
  intermediate,   ///< or for any, as SPIR-V is
  binary_origin,  ///< see model/programs/build_steps.h, as for `includes`
  includes,
  options,
  headers,  ///< programs that stand for headers
  header_names,
  inputs,  ///< the programs to link
  name,    ///< of a kernel
  names,
  // Launches.
  library,  ///< whose code a kernel is
  global_offset,
  global_size,
  local_size,
  grid,       ///< in groups, where `global_size` is in work-items
  tensors,    ///< see tensor.h
  arguments,  ///< of a launch that brings its own
};
inline constexpr std::size_t role_count = static_cast<std::size_t>(Role::arguments) + 1;

/// What a call does, where the kinds and accesses of its parameters do not say it all.
enum class Meaning : std::uint8_t {
  other,
  list_devices,
  split_device,
  flush,
  retain,
  release,
  // Memory.
  make_buffer,
  make_sub_buffer,
  make_image,
  allocate,  ///< memory that kernels know by its address: SVM, USM
  free,
  read,
  write,
  fill,
  copy,
  map,
  unmap,
  // Programs and kernels.
  load_source,
  load_binary,
  build,
  compile,
  link,
  make_kernel,
  make_all_kernels,
  clone_kernel,
  set_argument,
  set_launch_setting,  ///< such as the pointers that the kernel may follow
  launch,              ///< of a kernel, at once or as part of a command buffer
  run_command_buffer,
  // Events.
  make_user_event,
  set_user_event,
  watch_event,  ///< with a callback
};

/// The roles that every row with this meaning has, and then `none`. The table is checked against them.
constexpr std::array<Role, 5> roles_of(Meaning meaning) {
  switch (meaning) {
    case Meaning::flush:
      return {Role::queue};
    case Meaning::make_buffer:
      return {Role::context, Role::flags, Role::size, Role::pointer};
    case Meaning::make_sub_buffer:
      return {Role::memory, Role::flags, Role::sub_range};
    case Meaning::make_image:
      return {Role::context, Role::flags, Role::image_format, Role::pointer};
    case Meaning::allocate:
      return {Role::context, Role::size};
    case Meaning::read:
    case Meaning::write:
      return {Role::queue, Role::memory, Role::blocking, Role::pointer};
    case Meaning::map:
      return {Role::queue, Role::blocking, Role::map_flags};
    case Meaning::unmap:
      return {Role::queue, Role::pointer};
    case Meaning::load_source:
      return {Role::context, Role::source, Role::source_count};
    case Meaning::load_binary:
      return {Role::context, Role::binary, Role::binary_origin};
    case Meaning::build:
      return {Role::program, Role::options, Role::includes};
    case Meaning::compile:
      return {Role::program, Role::options, Role::includes, Role::headers, Role::header_names};
    case Meaning::link:
      return {Role::context, Role::options, Role::inputs};
    case Meaning::make_kernel:
      return {Role::program, Role::name};
    case Meaning::make_all_kernels:
      return {Role::program, Role::kernels, Role::names};
    case Meaning::set_argument:
    case Meaning::set_launch_setting:
      return {Role::kernel, Role::index, Role::value};
    case Meaning::clone_kernel:
    case Meaning::launch:
      return {Role::kernel};
    case Meaning::run_command_buffer:
      return {Role::command_buffer};
    case Meaning::set_user_event:
    case Meaning::watch_event:
      return {Role::subject_event, Role::execution_status};
    default:
      return {};
  }
}

}  // namespace clrepro

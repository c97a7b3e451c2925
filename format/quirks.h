// The one table of what particular drivers do in their own way. A new quirk is one row in quirks.cpp.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "format/metadata.h"

namespace clrepro {

/// What a row's `text` is.
enum class QuirkKind : std::uint8_t {
  // How a driver is known.
  platform_name,
  library_name,  ///< a part of it
  device_name,   ///< a part of it, which asks for the hidden device as the driver's name does

  shared_back_end,  ///< a platform's name; the platforms in one driver's rows compile with the same back end
  // Environment variables.
  hidden_device_variable,  ///< the driver offers its CPU device only if this has the row's `value`
  device_list_variable,    ///< it adds devices, and so changes their indices
  replayed_variable,       ///< recorded, and set again for a replay
  recorded_variable,       ///< only recorded, since a stranger's value could do harm or means nothing here
  unsafe_value,            ///< a word that no replayed variable may hold
  cache_variable,          ///< it names the folder for compiled programs

  // How names in a stack begin, or end.
  driver_module,  ///< a library that runs the driver's threads
  compiler_module,
  kernel_symbol_prefix,
  kernel_symbol_suffix,

  fault_message,  ///< the library that holds it prints it and aborts when a kernel faults on the device

  // The machine.
  device_node,  ///< in /dev
  device_node_prefix,
  kernel_log_mark,  ///< in the kernel's messages about the device

  // These have no text.
  interprets_kernels,    ///< it calls itself a CPU, but runs no kernel as native code
  slow_first_build,      ///< a process's first build costs much more than later ones
  groups_of_one,         ///< a launch without a work-group size gets groups of one work-item
  working_folder_first,  ///< includes are sought in the working folder before the -I folders
};

struct Quirk {
  std::string_view driver;
  QuirkKind kind{};
  std::string_view text = {};
  std::string_view value = {};
};

/// In the table's order.
std::span<const Quirk> quirks(QuirkKind kind);
/// Whether a row of this kind has `text`; or a text with which `text` begins.
bool is_quirk(QuirkKind kind, std::string_view text);
bool begins_with_quirk(QuirkKind kind, std::string_view text);
/// Whether the device's driver, known by its platform's name, has a row of this kind.
bool has_quirk(const Device& device, QuirkKind kind);

}  // namespace clrepro

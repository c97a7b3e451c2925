// The few C functions that an exported program may need besides OpenCL's. It gets only those that it calls.
#pragma once

#include <string_view>

namespace clrepro::c {

/// Each stands behind those that it calls.
enum class Support {
  timeout,
  check,
  check_build,
  find_device,
  look_up,
  early_command_buffers,
  junk,
  aligned,
  load,
  load_rows,
  rebase,
  kernel_named,
  await,
  together,
  guards,
  finite,
  assertions,
};

std::string_view text_of(Support support);

}  // namespace clrepro::c

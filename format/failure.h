// The outcome of a call that returned an error, the same for a recording and a replay.
#pragma once

#include "format/outcome.h"

namespace clrepro {

/// A build-error if the compiler refused the program, with the first diagnostic of `detail` in its signature;
/// else an api-error. `detail` is the build log, or the context callback's message.
Outcome failure_of(FunctionId function, std::uint64_t call, std::int32_t status, std::string detail);

/// The outcome of a launch whose kernel hit a guard.
Outcome failure_of(FunctionId function, std::uint64_t launch, std::string kernel, GuardHit hit);

/// Whether a call reports by this status that a command has died. Unless the status is sticky, the call must
/// have `waited`.
bool reports_device_failure(ApiName api, std::int32_t status, bool waited);

/// Whether the driver has refused a call, where a device's failure only shows in one.
inline bool is_refusal(const Outcome& outcome) {
  return outcome.kind() == OutcomeKind::api_error && !outcome.signature.status().is_device_failure;
}

/// A failed CLREPRO_ASSERT aborts as C's `assert` does, with this in the place of the function's name.
inline constexpr std::string_view work_item_mark = "work-item (";
/// From the "file.cl:40" that compilers and asserts put at the start of a message.
std::optional<Caller> line_named_by(std::string_view message);
/// Sets the symptom and the kernel's line if `detail` is the message of such an abort.
void recognize_kernel_assertion(Outcome& outcome);

/// Whether the failure is that of a CLREPRO_ASSERT in a kernel.
bool is_kernel_assertion(const Outcome& outcome);

/// Whether it is a crash in the application's own code. A damaged heap may be anybody's doing.
bool crashed_in_application(const Outcome& outcome);

/// Whether a kernel that ran earlier could be behind this outcome.
bool may_come_late(const Outcome& outcome);

}  // namespace clrepro

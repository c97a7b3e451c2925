// The outcome of a call that returned an error, the same for a recording and a replay.
#pragma once

#include "format/api/function.h"
#include "format/outcome.h"

namespace clrepro {

/// A build-error if the compiler refused the program, with the first diagnostic of `detail` in its signature;
/// else an api-error. `detail` is the build log, or the context callback's message.
Outcome failure_of(FunctionId function, std::uint64_t call, std::int32_t status, std::string detail);

/// The outcome of a launch whose kernel hit a guard.
Outcome failure_of(FunctionId function, std::uint64_t launch, std::string kernel, GuardHit hit);

/// Whether a call that waits for commands, on a valid queue, reports by this status that one of them died.
bool means_device_failure(std::int32_t status);

/// The same for any call. In CUDA it need not have `waited`.
bool reports_device_failure(std::int32_t status, bool waited);

/// Whether the failure is that of a CLREPRO_ASSERT in a kernel.
bool is_kernel_assertion(const Outcome& outcome);

/// Whether it is a crash in the application's own code. A damaged heap may be anybody's doing.
bool crashed_in_application(const Outcome& outcome);

/// Whether a kernel that ran earlier could be behind this outcome.
bool may_come_late(const Outcome& outcome);

}  // namespace clrepro

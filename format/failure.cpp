#include "format/failure.h"

#include <algorithm>

#include "format/cuda/rows.h"
#include "format/opencl/opencl.h"
#include "format/quirks.h"

namespace clrepro {
namespace {

std::string_view line_from(std::string_view log, std::size_t begin) {
  const std::string_view rest = log.substr(std::min(begin, log.size()));
  return rest.substr(0, rest.find_first_of("\r\n"));
}

/// Without the file and line, which differ from run to run and change as the source shrinks.
std::string first_diagnostic(std::string_view log) {
  std::size_t error = std::string_view::npos;
  for (const std::string_view mark : {"error:", "Error:", "ERROR:", "error :"})
    error = std::min(error, log.find(mark));
  const std::string_view line = line_from(
      log, error == std::string_view::npos ? log.find_first_not_of(" \t\r\n") : log.find(':', error) + 1);
  std::string text;
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t end = std::min(line.find(' ', at), line.size());
    const std::string_view word = line.substr(at, end - at);
    const bool is_place = (word.size() > 3 && word.find('/') != std::string_view::npos) ||
                          (word.ends_with(':') && word.find_first_of("0123456789") != std::string_view::npos);
    if (!word.empty() && !is_place) text.append(text.empty() ? "" : " ").append(word);
    at = end + 1;
  }
  return text.substr(0, 200);
}

}  // namespace

Outcome failure_of(FunctionId function, std::uint64_t call, std::int32_t status, std::string detail) {
  const std::string name(describe(function).name);
  const bool refused = status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE ||
                       status == CL_LINK_PROGRAM_FAILURE;
  Signature signature{.kind = OutcomeKind::api_error, .code = status, .function = name};
  // Whichever call comes next reports it.
  if (cuda::is_sticky(status)) signature.function.clear();
  if (refused && describe(function).trait == Trait::build) {
    signature.kind = OutcomeKind::build_error;
    signature.text = first_diagnostic(detail);
  }
  return {.signature = std::move(signature),
          .call = call,
          .function = name,
          .site = Site::in_call,
          .detail = std::move(detail)};
}

Outcome failure_of(FunctionId function, std::uint64_t launch, std::string kernel, GuardHit hit) {
  return {.signature = {.kind = OutcomeKind::out_of_bounds, .kernel = std::move(kernel)},
          .call = launch,
          .function = std::string(describe(function).name),
          .launch = launch,
          .guard = hit};
}

bool means_device_failure(std::int32_t status) {
  const auto is_status = [&](const Quirk& quirk) { return quirk.status == status; };
  return status == CL_OUT_OF_RESOURCES || status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST ||
         status == CL_DEVICE_NOT_AVAILABLE || cuda::is_sticky(status) ||
         std::ranges::any_of(quirks(QuirkKind::device_failure_status), is_status);
}

bool reports_device_failure(std::int32_t status, bool waited) {
  return cuda::is_sticky(status) || (waited && means_device_failure(status));
}

bool may_come_late(const Outcome& outcome) {
  if (outcome.kind() == OutcomeKind::api_error) return means_device_failure(outcome.signature.code);
  return outcome.kind() == OutcomeKind::wrong_result || outcome.kind() == OutcomeKind::hang ||
         (outcome.kind() == OutcomeKind::crash && outcome.site != Site::in_call) ||
         !outcome.signature.kernel.empty() || outcome.signature.symptom == Symptom::device_fault;
}

bool is_kernel_assertion(const Outcome& outcome) {
  return outcome.signature.symptom == Symptom::kernel_assertion;
}

bool crashed_in_application(const Outcome& outcome) {
  return outcome.kind() == OutcomeKind::crash && outcome.site == Site::application &&
         outcome.signature.symptom != Symptom::heap_corruption;
}

}  // namespace clrepro

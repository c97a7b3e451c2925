#include "format/failure.h"

#include <algorithm>
#include <charconv>

#include "base/paths.h"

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
  const Function& row = describe(function);
  const std::string name(row.name);
  Signature signature{.kind = OutcomeKind::api_error, .code = status, .function = name, .api = row.api};
  // Whichever call comes next reports a sticky status, so the call says nothing about the failure.
  if (signature.status().is_sticky) signature.function.clear();
  if (signature.status().refuses_program && row.trait == Trait::build) {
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
  return {.signature = {.kind = OutcomeKind::out_of_bounds,
                        .kernel = std::move(kernel),
                        .api = describe(function).api},
          .call = launch,
          .function = std::string(describe(function).name),
          .launch = launch,
          .guard = hit};
}

std::vector<std::int32_t> alike_statuses(ApiName api, std::int32_t status) {
  const auto wild = describe(api).wild_access_statuses;
  return std::ranges::count(wild, status) != 0 ? std::vector(wild.begin(), wild.end()) : std::vector{status};
}

bool reports_device_failure(ApiName api, std::int32_t status, bool waited) {
  const StatusMeaning meaning = describe(api).meaning_of(status);
  return meaning.is_sticky || (waited && meaning.is_device_failure);
}

std::optional<Caller> line_named_by(std::string_view message) {
  message = line_from(message, 0);
  const std::size_t colon = std::min(message.find(':'), message.size() - 1);
  Caller place{last_part(message.substr(0, colon))};
  std::from_chars(message.data() + (colon + 1), message.data() + message.size(), place.line);
  return place.line == 0 ? std::nullopt : std::optional(place);
}

void recognize_kernel_assertion(Outcome& outcome) {
  if (outcome.kind() != OutcomeKind::crash || outcome.detail.find(work_item_mark) == std::string::npos)
    return;
  outcome.signature.symptom = Symptom::kernel_assertion;
  outcome.kernel_line = line_named_by(outcome.detail);
  if (outcome.kernel_line && outcome.kernel_line->file == "program") outcome.kernel_line->file.clear();
}

bool may_come_late(const Outcome& outcome) {
  if (outcome.kind() == OutcomeKind::api_error) return !is_refusal(outcome);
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

// One piece of evidence on whose bug a failure is.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/api/token.h"
#include "format/json.h"

namespace clrepro {

enum class Verdict : std::uint8_t { unknown, application, driver };
/// As in the JSON: "application".
std::string_view name_of(Verdict verdict);

enum class FindingKind : std::uint8_t {
#define KIND(name) name,
#include "model/findings.def"
#undef KIND
};
std::string name_of(FindingKind kind);
std::optional<FindingKind> finding_named(std::string_view name);

/// The kind of finding that an outcome stands for; nothing unless it is a finding.
inline std::optional<FindingKind> recorded_finding(const Outcome& outcome) {
  if (outcome.kind() == OutcomeKind::unstable) return FindingKind::unstable_result;
  return outcome.kind() == OutcomeKind::invalid ? finding_named(outcome.signature.text) : std::nullopt;
}

/// Whether it takes a run of the kernels under a checker to find it.
bool is_kernel_finding(FindingKind kind);

/// How sure it is that the application broke a rule.
enum class Proof : std::uint8_t {
  none,       ///< a mere fact, or a breach that can do no harm, as in a call that the driver refused
  suspected,  ///< enough not to blame the driver
  proven,
};

struct Finding {
  FindingKind kind = FindingKind::other;
  std::string text;  ///< a sentence for people, without a final stop
  Proof proof = Proof::none;
  Verdict against = Verdict::unknown;  ///< whose side it can account for the failure on, if any
  std::string kernel;
  std::optional<std::uint32_t> argument;
  std::optional<std::int64_t> offset;  ///< as in GuardHit
  unsigned line = 0;                   ///< in `file`; zero if not known
  std::string file;         ///< a header's name, or one that #line gives; empty for the program itself
  std::string source_line;  ///< the text there
  unsigned other_line = 0;  ///< the other side of a race
  std::string other_source_line;
  ObjectId program{};  ///< that the line is in
  std::optional<std::uint64_t> call;
  std::optional<std::uint64_t> earlier_call;  ///< that it takes as well
  bool is_address = false;                    ///< of an uninitialised value: memory was accessed through it
  // Of an access that a checker on the device saw.
  std::vector<std::uint64_t> work_item = {};  ///< the global id of the first that made it
  std::optional<std::int64_t> element = {};   ///< counted in the array's own type
  std::vector<std::int64_t> pixel = {};
  std::string brief = {};  ///< `text` without its line's number, to stand above the quoted line; may be empty
};

/// "12 | out[i] = 0;", for each line of source that it knows.
std::vector<std::string> quoted_lines(const Finding& finding);

void to_json(Json& json, const Finding& finding);

}  // namespace clrepro

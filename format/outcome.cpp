#include "format/outcome.h"

#include <fmt/core.h>

#include <array>

#include "format/text.h"

namespace clrepro {
namespace {

constexpr std::array text_fields = {&Signature::function, &Signature::kernel, &Signature::text,
                                    &Signature::module,   &Signature::place,  &Signature::callers};
constexpr std::array number_fields = {&Signature::signal, &Signature::code};

/// What happened, without where.
std::string event_of(const Signature& signature) {
  if (signature.signal != 0) return signal_name(signature.signal);
  if (signature.kind == OutcomeKind::crash) return fmt::format("exit({})", signature.code);
  return signature.code != 0 ? status_name(signature.api, signature.code) : "";
}

void add(std::string& line, std::string_view prefix, std::string_view text, std::string_view suffix = "") {
  if (!text.empty()) line += fmt::format("{}{}{}", prefix, printable(text), suffix);
}

}  // namespace

std::string_view name_of(OutcomeKind kind) {
  constexpr std::array names = {"ok",          "crash",         "hang",         "api-error",
                                "build-error", "out-of-bounds", "wrong-result", "cut-off",
                                "not-finite",  "invalid",       "unstable"};
  return names.at(static_cast<std::size_t>(kind));
}

/// Empty for a symptom that has no words of its own.
static std::string_view words_for(Symptom symptom) {
  constexpr std::array words = {
      "", "stack overflow",          "heap corruption",  "a fault on the device", "in the compiler",
      "", "the test script exits 0", "the machine froze"};
  return words.at(static_cast<std::size_t>(symptom));
}

std::string message_of(const Signature& signature) {
  return words_for(signature.symptom).empty() ? signature.text : std::string(words_for(signature.symptom));
}

std::string with_plain_names(std::string text) {
  for (const auto& [open, close] : {std::pair("<#", '>'), {"[abi:", ']'}, {"__main__:", ':'}})
    for (std::size_t at = 0; (at = text.find(open, at)) != text.npos;) {
      const std::size_t end = text.find(close, at + std::string_view(open).size());
      if (end == text.npos) break;
      text.erase(at, end + 1 - at);
    }
  return text;
}

std::string to_string(const Signature& signature) {
  std::string line(name_of(signature.kind));
  add(line, " ", event_of(signature));
  add(line, " in ", signature.function);
  add(line, " in kernel ", signature.kernel);
  add(line, " (", message_of(signature), ")");
  add(line, " at ", signature.module);
  add(line, "+", signature.place);
  add(line, " #", signature.callers);
  return line;
}

Signature portable_part(Signature signature) {
  signature.module.clear();
  signature.place.clear();
  signature.callers.clear();
  return signature;
}

Signature shared_part(Signature first, const Signature& second) {
  for (const auto field : text_fields)
    if (first.*field != second.*field) (first.*field).clear();
  for (const auto field : number_fields)
    if (first.*field != second.*field) first.*field = 0;
  if (first.symptom != second.symptom) first.symptom = Symptom::none;
  return first;
}

bool matches(const Signature& wanted, const Signature& seen) {
  return wanted.kind == seen.kind && shared_part(wanted, seen) == wanted;
}

std::string to_string(const Caller& caller) {
  return fmt::format("{}:{}", printable(caller.file), caller.line);
}

std::string to_string(const CallSite& site) {
  std::string text;
  for (const Caller& caller : site) {
    if (!text.empty()) text += ", from ";
    text += caller.function.empty() ? to_string(caller)
                                    : fmt::format("{} ({})", printable(caller.function), to_string(caller));
  }
  return text;
}

std::string line_suffix(const Frame& frame) {
  return frame.lines.empty() ? "" : " at " + to_string(frame.lines.front());
}

std::string reach_of(const GuardHit& hit) {
  const auto bytes = static_cast<std::uint64_t>(hit.offset);
  return hit.offset < 0 ? counted(0 - bytes, "byte", "bytes") + " before the start"
                        : counted(bytes, "byte", "bytes") + " past the end";
}

std::string summarize(const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  if (outcome.kind() == OutcomeKind::ok)
    return fmt::format("ok: nothing in {} failed", name_of(signature.api));
  std::string what;
  add(what, " ", event_of(signature));
  if (outcome.kind() == OutcomeKind::not_finite)
    add(what, " ", signature.text);
  else
    add(what, " (", message_of(signature), ")");
  add(what, " in kernel `", with_plain_names(signature.kernel), "`");
  if (outcome.kind() == OutcomeKind::cut_off && what.empty()) what = " the run ends with no verdict";
  if (outcome.kind() == OutcomeKind::hang && what.empty()) what = " no progress";
  if (outcome.guard)
    what += fmt::format(", argument {}, {}", outcome.guard->argument, reach_of(*outcome.guard));
  if (outcome.argument) what += fmt::format(", argument {}", *outcome.argument);
  if (outcome.element) what += fmt::format(", element {}", with_commas(*outcome.element));
  std::string_view relation = what.empty() ? " in" : ", in";
  if (outcome.site == Site::driver_thread) {
    what += ", on a driver thread";
    relation = ", during";
  } else if (outcome.site == Site::application) {
    what += fmt::format(", in the application's own code, outside {}", name_of(signature.api));
    relation = ", after";
  } else if (outcome.kind() == OutcomeKind::crash && outcome.site == Site::unknown &&
             !outcome.stacks.empty() && !signature.module.empty()) {
    what += fmt::format(", inside {}", printable(signature.module));
    relation = ", at or after";
  } else if (outcome.call_state == CallState::returned) {
    if (outcome.failed()) what += fmt::format(", while no {} call was running", name_of(signature.api));
    relation = ", after";
  } else if (outcome.kind() == OutcomeKind::cut_off) {
    relation = ", at";
  }
  if (outcome.call)
    what += fmt::format("{} {} (call {})", relation, printable(outcome.function), with_commas(*outcome.call));
  if (outcome.caller)
    what +=
        fmt::format(", {} {}", outcome.caller_launched ? "launched at" : "at", to_string(*outcome.caller));
  return fmt::format("{}:{}", name_of(outcome.kind()), what);
}

}  // namespace clrepro

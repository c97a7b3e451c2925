#include "tools/sandbox.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>

#include "base/files.h"
#include "base/terminal.h"
#include "format/trace_marks.h"

namespace clrepro {
namespace {

SandboxChoice users_choice;
std::atomic<bool> met_stranger = false;
std::atomic<bool> has_consent = false;

bool wants_sandbox() { return users_choice.always || (met_stranger && !users_choice.never); }

}  // namespace

void choose_sandbox(SandboxChoice choice) {
  if (choice.always && choice.never) throw Error("give --sandbox or --no-sandbox, not both");
  if (choice.always) require_linux("--sandbox");
  if (choice.always && !why_no_sandbox().empty()) throw Error("there is no sandbox: " + why_no_sandbox());
  const char* const variable = std::getenv(sandbox_variable);
  choice.never |= variable && variable == std::string_view("no") && !choice.always;
  users_choice = choice;
  has_consent = choice.agrees;
}

void admit_stranger() { met_stranger = true; }
bool has_admitted_stranger() { return met_stranger; }

void admit_trace(const std::filesystem::path& trace) {
  if (!met_stranger && !has_mark(trace, TraceMark::own)) admit_stranger();
}

void vouch_for(const std::filesystem::path& output) {
  if (!met_stranger) mark_trace(output, TraceMark::own);
}

bool is_sandboxed() { return wants_sandbox() && why_no_sandbox().empty(); }

bool needs_consent(bool can_confine) {
  if (!can_confine && users_choice.always) throw Error("--gdb cannot run in a sandbox; leave out --sandbox");
  return wants_sandbox() && !has_consent && !(can_confine && is_sandboxed());
}

std::string ask_for_consent() {
  const std::string risk = fmt::format(
      "the trace is not known to be your own, and a CPU device would run its kernels as native code with "
      "your rights, "
      "without a sandbox ({})",
      why_no_sandbox().empty() ? "gdb cannot run in one" : why_no_sandbox());
  static std::once_flag asked;
  std::call_once(asked, [&] {
    has_consent = ask_yes_or_no(fmt::format("clrepro: {}.\nRun it?", risk)).value_or(false);
  });
  return has_consent ? "" : risk + "; if you trust it, add --yes";
}

std::string sandbox_flags_for_worker() {
  if (users_choice.always) return " --sandbox";
  return wants_sandbox() ? fmt::format(" --stranger{}", has_consent ? " --yes" : "") : "";
}

Launch confined(Launch launch, const Needs& needs) {
  if (!wants_sandbox()) return launch;
  static std::once_flag told;
  std::call_once(told, [] {
    if (!is_sandboxed())
      warn(fmt::format("the trace is not known to be your own, and there is no sandbox for it: {}",
                       why_no_sandbox()));
    else if (!users_choice.always)
      std::fputs(
          "clrepro: the trace is not known to be your own, so it runs in a sandbox (--no-sandbox turns that "
          "off)\n",
          stderr);
  });
  return is_sandboxed() ? in_sandbox(std::move(launch), needs) : launch;
}

}  // namespace clrepro

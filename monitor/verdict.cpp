#include "monitor/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/signals.h"
#include "format/failure.h"
#include "format/quirks.h"
#include "monitor/call_site.h"

namespace clrepro {
namespace {

using Frames = std::span<const Frame>;

bool begins_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

/// The caller's side of the API, which differs between a recording and its replay.
bool is_host(const Frame& frame, const Ending& ending) {
  return (!frame.module.empty() && frame.module == ending.program) || is_way_in(frame);
}

/// The drivers themselves are known by what they export; these are the libraries that run their threads.
bool is_driver(const Frame& frame, const Ending& ending) {
  if (is_host(frame, ending)) return false;
  return std::ranges::count(ending.drivers, frame.module) != 0 || is_compiler(frame) ||
         begins_with_quirk(QuirkKind::driver_module, frame.module);
}

std::optional<std::string_view> kernel_in_symbol(std::string_view symbol) {
  for (const Quirk& prefix : quirks(QuirkKind::kernel_symbol_prefix)) {
    if (!symbol.starts_with(prefix.text)) continue;
    symbol.remove_prefix(prefix.text.size());
    for (const Quirk& suffix : quirks(QuirkKind::kernel_symbol_suffix))
      if (suffix.driver == prefix.driver && symbol.ends_with(suffix.text))
        return symbol.substr(0, symbol.size() - suffix.text.size());
    return symbol;
  }
  return std::nullopt;
}

/// The name of the kernel that these frames run; empty for code without a file, as a JIT compiler makes it.
std::optional<std::string> kernel_of(Frames frames) {
  for (const Frame& frame : frames)
    if (const auto name = kernel_in_symbol(frame.symbol)) return std::string(*name);
  const auto first = std::ranges::find_if_not(frames, is_runtime);
  constexpr std::uint64_t lowest_code = 1 << 16;  // below it lies a call through a null pointer
  if (first != frames.end() && first->module.empty() && first->offset >= lowest_code) return "";
  return std::nullopt;
}

bool is_heap_message(std::string_view message) {
  return begins_with_any(message, {"malloc", "free()", "realloc()", "calloc()", "double free", "corrupted ",
                                   "munmap_chunk", "mremap_chunk", "invalid fastbin", "tcache",
                                   "int_mallinfo", "break adjusted"}) ||
         has_any(message, {"malloc.c:", "malloc assertion"});
}

std::string without_addresses(std::string text) {
  for (std::size_t at = 0; (at = text.find("0x", at)) != text.npos; at += 2) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789abcdef", at + 2), text.size());
    if (end - at > 10) text.replace(at + 2, end - at - 2, "...");
  }
  return text;
}

/// glibc writes "program: file:line: function: Assertion `condition' failed.", or a sentence of its own.
void describe_abort(std::string message, Outcome& outcome) {
  message.erase(message.find_last_not_of(".\n") + 1);
  const std::size_t name_end = message.find(": ");
  const std::size_t line = message.find(':', name_end + 1);
  const bool names_program =
      name_end != message.npos && line != message.npos && std::isdigit(message[line + 1]) != 0;
  outcome.detail = names_program ? message.substr(name_end + 2) : message;
  if (is_heap_message(message)) {
    outcome.signature.symptom = Symptom::heap_corruption;
    return;
  }
  const std::size_t assertion = outcome.detail.find("Assertion `");
  outcome.signature.text =
      assertion != message.npos ? outcome.detail.substr(assertion) : without_addresses(outcome.detail);
  recognize_kernel_assertion(outcome);
}

/// Fills the exact part from the frames between the runtime's and the host's.
void place_crash(const Ending& ending, Signature& signature) {
  std::vector<Frame> frames;
  for (const Frame& frame : ending.stack->frames) {
    if (is_host(frame, ending)) break;
    // The depth of a recursion changes as the source shrinks.
    const auto is_same = [&](const Frame& other) {
      return other.module == frame.module && other.offset == frame.offset;
    };
    if (!is_runtime(frame) && !frame.module.empty() && std::ranges::none_of(frames, is_same))
      frames.push_back(frame);
  }
  if (frames.empty() || ending.stack_overflow) return;
  signature.module = frames[0].module;
  signature.place = fmt::format("{:#x}", frames[0].offset);
  // A panic or a fatal error passes through many frames that all of its kind share. Anything else is told by
  // its nearest callers, and those further up only say which way the input led there.
  const bool wordless_abort = signature.signal != signals::invalid_access &&
                              signature.signal != signals::bus_error && signature.text.empty();
  frames.resize(std::min<std::size_t>(frames.size(), wordless_abort ? 12 : 3));
  if (frames.size() == 1) return;
  std::uint32_t hash = 2166136261;  // FNV-1a
  for (const Frame& frame : Frames(frames).subspan(1))
    for (const char letter : fmt::format("{}+{:x};", frame.module, frame.offset))
      hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619;
  signature.callers = fmt::format("{:08x}", hash);
}

/// The call that the host has been in for longest, or else the last that it made.
std::optional<CallPlace> awaited_call(const HostState& host) {
  const auto oldest = std::ranges::min_element(host.open, {}, &CallPlace::index);
  return oldest != host.open.end() ? *oldest : host.last;
}

void set_call(Outcome& outcome, const std::optional<CallPlace>& call) {
  if (!call) return;
  outcome.call = call->index;
  outcome.function = describe(call->function).name;
}

/// The call that the ending thread was in. Without ptrace the thread is not known, and any call is suspect.
std::optional<CallPlace> own_call(const Ending& ending, const HostState& host) {
  std::optional<CallPlace> found;
  for (const CallPlace& call : host.open)
    if ((call.thread == ending.thread || ending.thread == 0) && (!found || call.index > found->index))
      found = call;
  return found;
}

Site site_of(const Ending& ending, const std::optional<CallPlace>& call) {
  if (call && !call->in_callback)
    return ending.stack || ending.how == Ending::How::exited ? Site::in_call : Site::unknown;
  if (!ending.stack) return Site::unknown;
  const Frames frames = ending.stack->frames;
  const auto caller =
      std::ranges::find_if(frames, [&](const Frame& frame) { return is_host(frame, ending); });
  // The program has called the driver, through a function that is not recorded, or not yet.
  const bool is_in_driver = std::any_of(frames.begin(), caller, [&](const Frame& frame) {
    return is_driver(frame, ending) && !is_compiler(frame);
  });
  if (!call && caller != frames.end() && is_in_driver && ending.how != Ending::How::exited)
    return Site::unknown;
  if (call || caller != frames.end()) return Site::application;
  const bool drivers =
      std::ranges::any_of(frames, [&](const Frame& frame) { return is_driver(frame, ending); });
  return drivers || kernel_of(frames) ? Site::driver_thread : Site::application;
}

/// What the driver has printed is out of reach. So this is an abort without an assertion, by a library that
/// is known to end a GPU's fault so, where it would learn of one: on its own thread, or while the host waits.
bool is_device_fault(const Ending& ending, Site site, const std::optional<CallPlace>& call) {
  if (!ending.aborts_for_faults || !ending.abort_message.empty() ||
      std::ranges::any_of(ending.stack->frames, is_compiler))
    return false;
  if (site != Site::in_call) return site == Site::driver_thread;
  const Function& row = describe(call->function);
  return row.trait == Trait::wait || row.has(Role::blocking) || row.has(Role::subject_event);
}

void set_caller(Outcome& outcome, const CallSite& site) {
  if (!site.empty()) outcome.caller = site.front();
}

Outcome judge_hang(const HostState& host, std::vector<Stack> stacks, bool compiling) {
  Outcome outcome{
      .signature = {.kind = OutcomeKind::hang, .symptom = compiling ? Symptom::in_compiler : Symptom::none}};
  set_call(outcome, awaited_call(host));
  const auto running =
      std::ranges::find_if(stacks, [](const Stack& stack) { return kernel_of(stack.frames).has_value(); });
  if (running != stacks.end()) {
    outcome.site = Site::driver_thread;
    outcome.signature.kernel = *kernel_of(running->frames);
    std::rotate(stacks.begin(), running, running + 1);
  } else if (std::ranges::any_of(host.open, [](const CallPlace& call) { return !call.in_callback; })) {
    outcome.site = Site::in_call;
    outcome.signature.function = outcome.function;
  } else {
    outcome.site = compiling ? Site::driver_thread : Site::application;
  }
  // With several calls open, the stacks do not say which of them is the outcome's.
  if (host.open.size() == 1 && !host.open.front().in_callback)
    for (const Stack& stack : stacks)
      if (!outcome.caller) set_caller(outcome, lines_behind_call(stack));
  outcome.stacks = std::move(stacks);
  return outcome;
}

}  // namespace

bool is_runtime(const Frame& frame) {
  return begins_with_any(
      frame.module,
      {"libc.so",      "libc-",          "libm.so",    "libpthread", "libstdc++", "libc++",   "libgcc_s",
       "libunwind",    "ld-linux",       "[vdso]",     "libasan",    "libtsan",   "libubsan", "ntdll.dll",
       "kernel32.dll", "kernelbase.dll", "msvcrt.dll", "ucrtbase",   "vcruntime", "msvcp"});
}

bool is_way_in(const Frame& frame) {
  return begins_with_any(frame.module, {"libOpenCL.so", "opencl.dll", "libclrepro", "clrepro-layer",
                                        "clrepro-player", "clrepro-cuda-player"});
}

bool is_compiler(const Frame& frame) { return begins_with_quirk(QuirkKind::compiler_module, frame.module); }

Outcome judge_ending(const Ending& ending, const HostState& host) {
  const std::optional<CallPlace> call = own_call(ending, host);
  const Site site = site_of(ending, call);
  const bool exited = ending.how == Ending::How::exited && ending.fault == 0;
  if (ending.how == Ending::How::replaced || (exited && site != Site::in_call && site != Site::driver_thread))
    return {.signature = {.kind = OutcomeKind::ok}};

  Outcome outcome;
  Signature& signature = outcome.signature;
  set_call(outcome, call ? call : awaited_call(host));
  if (outcome.call && (!ending.stack || ending.from_outside))
    outcome.call_state = host.open.empty() ? CallState::returned : CallState::open;
  if (ending.from_outside || ending.how == Ending::How::unknown) {
    if (ending.how == Ending::How::signalled) signature.signal = ending.code;
    return outcome;
  }
  signature.kind = OutcomeKind::crash;
  if (exited)
    signature.code = ending.code;
  else
    signature.signal = ending.fault != 0 ? ending.fault : ending.code;
  outcome.site = site;
  outcome.fault_address = ending.fault_address;
  if (ending.stack && site == Site::application) set_caller(outcome, application_lines(ending.stack->frames));
  if (ending.stack && site == Site::in_call) set_caller(outcome, lines_behind_call(*ending.stack));
  if (ending.stack) outcome.stacks = {*ending.stack};
  if (ending.stack_overflow) signature.symptom = Symptom::stack_overflow;
  if (!ending.abort_message.empty()) describe_abort(ending.abort_message, outcome);
  // Whoever meets a damaged heap first is innocent, and another each time.
  if (signature.symptom == Symptom::heap_corruption) return outcome;

  const auto kernel =
      ending.stack && site != Site::application ? kernel_of(ending.stack->frames) : std::nullopt;
  // Which call meets a fault of the device is a matter of timing.
  if (!kernel && is_device_fault(ending, site, call)) signature.symptom = Symptom::device_fault;
  if (site == Site::in_call && !kernel && signature.symptom != Symptom::device_fault)
    signature.function = outcome.function;
  if (site == Site::application)
    signature.module = "the application";
  else if (kernel)
    signature.kernel = *kernel;
  else if (ending.stack && signature.symptom != Symptom::device_fault)
    place_crash(ending, signature);
  return outcome;
}

HangTimer::HangTimer(Seconds timeout) : timeout_(timeout) {}

std::optional<Outcome> HangTimer::check(std::uint64_t progress, const HostState& host, Watch& watch) {
  const Seconds now = stopwatch_.read(progress == progress_ && !watch.is_stopped());
  if (std::exchange(progress_, progress) != progress) since_ = compiled_ = looked_ = now;
  const bool overdue = now - compiled_ >= timeout_;
  // A look before the time is up gives a kernel that follows a slow compile its own time to run.
  if (!overdue && (host.open.empty() || now - looked_ < timeout_ / 3)) return std::nullopt;
  looked_ = now;
  const bool patient = now - since_ < std::max<Seconds>(timeout_ * 10, std::chrono::minutes(5));
  bool compiling = std::ranges::any_of(host.open, [](const CallPlace& call) {
    return describe(call.function).trait == Trait::build && !call.in_callback;
  });
  std::vector<Stack> stacks = compiling && patient ? std::vector<Stack>() : watch.stacks();
  for (const Stack& stack : stacks) compiling |= std::ranges::any_of(stack.frames, is_compiler);
  if (compiling && patient) compiled_ = now;
  if (compiling ? patient : !overdue) return std::nullopt;
  return judge_hang(host, std::move(stacks), compiling);
}

}  // namespace clrepro

#include "monitor/linux/faults.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <span>

#include "format/quirks.h"
#include "monitor/linux/proc.h"

namespace clrepro {

bool is_fault(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
         signal == SIGTRAP || signal == SIGSYS;
}

Ending ending_of(int status) {
  if (WIFEXITED(status)) return {.how = Ending::How::exited, .code = WEXITSTATUS(status)};
  const int signal = WTERMSIG(status);
  return {.how = Ending::How::signalled,
          .code = signal,
          .from_outside = !is_fault(signal),
          .fault = is_fault(signal) ? signal : 0};
}

Faults::Faults(pid_t pid) : pid_(pid) {
  const std::string pids = field_of(read_text(fmt::format("/proc/{}/status", pid)), "NSpid");
  own_pid_ = pids.empty() ? pid : std::stoi(pids.substr(pids.rfind('\t') + 1));
  std::error_code ignored;
  program_ = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored).filename();
}

Ending Faults::observe(pid_t thread, int signal, std::optional<std::uint64_t> address) {
  Image& image = image_.emplace(thread);
  Ending seen{.thread = thread, .fault = signal, .fault_address = address, .stack = image.stack(thread)};
  image.add_landmarks(*seen.stack);
  seen.drivers = image.drivers_in(*seen.stack);
  if (signal == SIGABRT) {
    seen.abort_message = image.abort_message();
    // The library that called abort, which the C library's frames come before.
    const auto caller = std::ranges::find_if(
        seen.stack->frames, [](const Frame& frame) { return !frame.module.starts_with("libc.so"); });
    seen.aborts_for_faults = caller != seen.stack->frames.end() && !caller->module.empty() &&
                             std::ranges::any_of(quirks(QuirkKind::fault_message), [&](const Quirk& quirk) {
                               return image.holds_text(caller->module, quirk.text);
                             });
  }
  if (signal == SIGSEGV && address)
    seen.stack_overflow = image.overflowed(read_registers(thread), *address, thread == pid_);
  return seen;
}

// Handlers survive faults by the million: PoCL steps over each division by zero, and Intel's driver and
// managed runtimes fault on purpose. Reading a stack costs a hundred times as much as the fault.
Ending Faults::observe_fault(pid_t thread, int signal, std::uint64_t address) {
  constexpr std::size_t most_seen = 4096;
  const Registers registers = read_registers(thread);
  const auto key = [&] {
    return std::tuple(thread, signal, registers.pc, registers.sp,
                      image_->return_addresses(thread, registers.sp));
  };
  if (const auto known = image_ ? seen_.find(key()) : seen_.end(); known != seen_.end()) {
    known->second.fault_address = address;
    return known->second;
  }
  if (seen_.size() == most_seen) seen_.clear();
  const Ending seen = observe(thread, signal, address);
  return seen_[key()] = seen;
}

// A handler runs on top of the frames that faulted, and a signal that it leaves pending strikes in them.
bool Faults::follows_from_fault(const Ending& later) const {
  const auto earlier = chains_.find(later.thread);
  if (earlier == chains_.end()) return false;
  const std::span<const Frame> frames = earlier->second.stack->frames;
  const auto place = [](const Frame& frame) { return std::tie(frame.module, frame.offset); };
  const auto found = std::ranges::search(
      later.stack->frames, frames.first(std::min<std::size_t>(frames.size(), 12)), {}, place, place);
  const bool fresh_fault = later.fault_address && found.begin() == later.stack->frames.begin();
  return !found.empty() && !fresh_fault;
}

void Faults::signalled(pid_t thread, const siginfo_t& info) {
  const int signal = info.si_signo;
  if (!is_fault(signal)) return;
  const bool sent = info.si_code <= 0;
  if (sent && info.si_pid != own_pid_) {
    // Its stack is kept so that a handler's raising it again counts as part of it.
    Ending seen = observe(thread, 0, {});
    seen.from_outside = true;
    causes_[signal] = chains_[thread] = seen;
    return;
  }
  // kill(getpid()) in a handler strikes any thread.
  if (info.si_code == SI_USER && causes_.contains(signal)) return;

  std::optional<std::uint64_t> address;
  if (!sent && info.si_code != SI_KERNEL) address = reinterpret_cast<std::uint64_t>(info.si_addr);
  if (signal == SIGFPE && address) {
    causes_[signal] = chains_[thread] = observe_fault(thread, signal, *address);
    return;
  }
  const Ending seen = address ? observe_fault(thread, signal, *address) : observe(thread, signal, address);
  // Threads of one launch fault together. If another's fault has killed this one meanwhile, its stack is
  // torn.
  if (siginfo_t still{};
      ::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &still) != 0 || still.si_signo != signal)
    return;
  if (!follows_from_fault(seen)) chains_[thread] = seen;
  causes_[signal] = chains_[thread];
}

void Faults::exiting(pid_t thread) {
  if (read_registers(thread).system_call == SYS_exit_group && !causes_.contains(0)) {
    const Ending seen = observe(thread, 0, {});
    causes_[0] = follows_from_fault(seen) ? chains_[thread] : seen;
  }
  chains_.erase(thread);
}

// Wine turns a fault into an exception. If nothing handles that, it ends the process with the exception's
// code, of which the last byte is left, and without the C library's exit.
const Ending* Faults::unhandled_under_wine(int code) const {
  constexpr std::array<std::pair<int, int>, 9> signals_by_code = {{
      {0x05, SIGSEGV},  // access violation
      {0xfd, SIGSEGV},  // stack overflow
      {0x96, SIGSEGV},  // privileged instruction
      {0x09, SIGSEGV},  // __fastfail
      {0x06, SIGBUS},   // a page that cannot be read
      {0x1d, SIGILL},
      {0x94, SIGFPE},  // integer division
      {0x8e, SIGFPE},  // floating-point division
      {0x03, SIGTRAP},
  }};
  const auto last = causes_.find(0);
  const auto* row = std::ranges::find(signals_by_code, code, &std::pair<int, int>::first);
  if (last == causes_.end() || row == signals_by_code.end() || !causes_.contains(row->second) ||
      !image_->is_wine() || std::ranges::count(last->second.stack->frames, "exit", &Frame::symbol) != 0)
    return nullptr;
  return &causes_.at(row->second);
}

Ending Faults::ending(int status) const {
  const Ending plain = ending_of(status);
  const auto cause = causes_.find(plain.how == Ending::How::exited ? 0 : plain.code);
  Ending ending = cause == causes_.end() ? plain : cause->second;
  if (const Ending* fault = plain.how == Ending::How::exited ? unhandled_under_wine(plain.code) : nullptr)
    ending = *fault;
  ending.how = plain.how;
  ending.code = plain.code;
  ending.program = program_;
  return ending;
}

}  // namespace clrepro

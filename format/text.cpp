#include "format/text.h"

#include <fmt/core.h>

#include <array>

namespace clrepro {

std::string_view name_of(ObjectType type) {
  constexpr std::array<std::string_view, 13> names = {"object",   "platform", "device",  "context", "queue",
                                                      "mem",      "sampler",  "program", "kernel",  "event",
                                                      "commands", "block",    "block"};
  return names.at(static_cast<std::size_t>(type));
}

std::string signal_name(int signal) {
  constexpr std::array names = {"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                                "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                                "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                                "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
  return signal >= 1 && signal <= std::ssize(names) ? fmt::format("SIG{}", names[signal - 1])
                                                    : fmt::format("signal {}", signal);
}

}  // namespace clrepro

#include "cli/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace clrepro {
namespace {

std::atomic<bool> interrupt_seen = false;

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    if (std::signal(signal, [](int) { interrupt_seen = true; }) == SIG_IGN && signal == SIGHUP)
      std::signal(signal, SIG_IGN);  // under nohup
}

bool interrupted() { return interrupt_seen; }

}  // namespace clrepro

// What a running application is built with that its recording must know of.
#pragma once

#include <string>

#include "base/process.h"
#include "capture/ring.h"

namespace clrepro {

struct Runtimes {
  GoogleTestFunctions google_test;
  bool checks_leaks = false;  ///< with LeakSanitizer
  /// Wine writes over the name that the C library knows the program by. Empty for other processes.
  std::string windows_program;
};

Runtimes runtimes_of(ProcessId process);

}  // namespace clrepro

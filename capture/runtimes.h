// What a running application is built with that its recording must know of, and what the recorder must not
// share with it.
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
  unsigned pointer_bits = 64;
};

Runtimes runtimes_of(ProcessId process);

/// For the recorder's start. It must keep none of the application's files open, and ends only with it.
void part_from_application();

}  // namespace clrepro

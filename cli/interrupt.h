// Lets a long command end cleanly on Ctrl-C.
#pragma once

namespace clrepro {

/// From now on SIGINT, SIGTERM and SIGHUP only set the flag below.
void catch_interrupts();
/// Whether one of them has come. Any thread may ask.
bool interrupted();

}  // namespace clrepro

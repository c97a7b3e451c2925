// clrepro-inject PROCESS THREAD: puts the layer into a new process of this program's width, for a parent of
// the other width.
#include <cstdlib>

#include "capture/layer/win32/injection.h"

int main(int argc, char** argv) {
  using namespace clrepro;
  if (argc != 3) return 2;
  const win32::Handle process(::OpenProcess(PROCESS_ALL_ACCESS, FALSE, std::atoi(argv[1])));
  const win32::Handle thread(::OpenThread(THREAD_ALL_ACCESS, FALSE, std::atoi(argv[2])));
  return process && thread && layer::inject(process.get(), thread.get(), layer::own_folder()) ? 0 : 1;
}

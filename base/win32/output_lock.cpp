// A holder has the file open, and lets others only read it.
#include "base/output_lock.h"

#include <fmt/core.h>

#include "base/win32/descriptors.h"

namespace clrepro {

OutputLock::OutputLock(std::filesystem::path output, Mode mode) : output_(std::move(output)) {
  std::error_code ignored;
  const std::filesystem::path real = std::filesystem::absolute(output_, ignored);
  path_ = real.parent_path() / (L"." + real.filename().native().substr(0, 200) + L".clrepro-lock");
  const auto open = [&](DWORD sharing) {
    return win32::Handle(::CreateFileW(path_.c_str(), GENERIC_READ, sharing, nullptr, OPEN_ALWAYS,
                                       FILE_ATTRIBUTE_HIDDEN, nullptr));
  };
  if (mode == Mode::first && !open(0) && ::GetLastError() == ERROR_SHARING_VIOLATION)
    throw Error(fmt::format("another clrepro is writing {}; wait for it, or name another with -o",
                            std::filesystem::proximate(output_, ignored).string()));
  file_ = win32::descriptor_of(open(FILE_SHARE_READ));
}

// Only the last holder can remove it.
OutputLock::~OutputLock() {
  file_ = Descriptor();
  ::DeleteFileW(path_.c_str());
}

}  // namespace clrepro

// Each C library has a copy of the environment, so the process's own is asked. GoogleTest's functions have no
// names in a Windows program.
#include "capture/layer/current_test.h"

#include "base/win32/windows.h"
#include "capture/layer/win32/environment.h"

namespace clrepro::layer {
namespace {

std::string setting(const wchar_t* name) {
  wchar_t text[1024];
  const DWORD size = ::GetEnvironmentVariableW(name, text, std::size(text));
  return size == 0 || size >= std::size(text) ? "" : win32::narrow({text, size});
}

}  // namespace

std::optional<std::uint64_t> CurrentTest::ask_google_test() const { return 0; }

bool CurrentTest::update(std::optional<std::uint64_t>) {
  if (!environment_has_changed.exchange(false)) return false;
  std::string name = setting(L"CLREPRO_TEST");
  if (name.empty()) name = without_phase(setting(L"PYTEST_CURRENT_TEST"));
  return std::exchange(name_, name) != name;
}

}  // namespace clrepro::layer

#include "tools/sandbox.h"

namespace clrepro {

const std::string& why_no_sandbox() {
  static const std::string reason = "clrepro has none on Windows";
  return reason;
}

Launch in_sandbox(Launch launch, const Needs&) { return launch; }

}  // namespace clrepro

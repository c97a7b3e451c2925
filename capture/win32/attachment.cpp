// Windows has no `attach`, and so no dormant recorder that would listen for it.
#include "capture/attachment.h"

#include "capture/control.h"

namespace clrepro {

Attachment::Attachment(ProcessId, std::filesystem::path output, std::function<bool()> detach)
    : detach_(std::move(detach)), trace_(std::move(output)) {
  require_linux("`clrepro attach`");
}

std::string Attachment::hear_recorder() { return {}; }

Descriptor listen_for_attach(ProcessId) {
  require_linux("--dormant");
  return Descriptor();
}

Descriptor accept_attach(const Descriptor&) { return Descriptor(); }

void say(const Descriptor&, std::string_view) {}

std::optional<std::string> hear(const Descriptor&, int) { return ""; }

}  // namespace clrepro

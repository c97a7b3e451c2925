#include <map>

#include "monitor/call_site.h"
#include CLREPRO_IMAGE_HEADER

namespace clrepro {

struct AddressReader::State {
  State(ProcessId process, std::uint64_t count) : image(process), modules(count) {}

  Image image;
  std::uint64_t modules;
  std::map<std::uint64_t, Frame> frames;
};

AddressReader::AddressReader(ProcessId process) : process_(process) {}
AddressReader::~AddressReader() = default;

CallSite AddressReader::lines_of(std::span<const std::uint64_t> addresses, std::uint64_t modules) {
  if (!state_ || state_->modules != modules) {
    auto fresh = std::make_unique<State>(process_, modules);
    // A process that has ended has no modules any more, and the last that were seen must do.
    const bool has_ended =
        !addresses.empty() && fresh->image.frame_at(addresses.front(), true).module.empty();
    if (state_ && has_ended)
      state_->modules = modules;
    else
      state_ = std::move(fresh);
  }
  Stack stack;
  for (const std::uint64_t address : addresses) {
    const auto [known, is_new] = state_->frames.try_emplace(address);
    if (is_new) known->second = state_->image.frame_at(address, true);
    stack.frames.push_back(known->second);
  }
  return lines_behind_call(stack);
}

}  // namespace clrepro

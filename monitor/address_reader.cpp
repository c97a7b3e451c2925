#include <map>

#include "monitor/call_site.h"
#include CLREPRO_IMAGE_HEADER

namespace clrepro {

struct AddressReader::State {
  State(ProcessId process, std::uint64_t count) : image(process), modules(count) {}

  CallSite lines_of(std::span<const std::uint64_t> addresses) {
    Stack stack;
    for (const std::uint64_t address : addresses) {
      const auto [known, is_new] = frames.try_emplace(address);
      if (is_new) known->second = image.frame_at(address, true);
      stack.frames.push_back(known->second);
    }
    return lines_behind_call(stack);
  }

  Image image;
  std::uint64_t modules;
  std::map<std::uint64_t, Frame> frames;
};

AddressReader::AddressReader(ProcessId process) : process_(process) {}
AddressReader::~AddressReader() = default;

CallSite AddressReader::lines_of(std::span<const std::uint64_t> addresses, std::uint64_t modules) {
  if (state_ && state_->modules == modules) return state_->lines_of(addresses);
  auto fresh = std::make_unique<State>(process_, modules);
  CallSite lines = fresh->lines_of(addresses);
  // A process that has ended, even while it was being read, has no modules any more. The last that were seen
  // must do.
  if (state_ && lines.empty() && !addresses.empty() &&
      Image(process_).frame_at(addresses.front(), true).module.empty()) {
    state_->modules = modules;
    return state_->lines_of(addresses);
  }
  state_ = std::move(fresh);
  return lines;
}

}  // namespace clrepro

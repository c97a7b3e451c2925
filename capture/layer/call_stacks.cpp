#include "capture/layer/call_stacks.h"

#include <link.h>
#include <unwind.h>

#include "capture/layer/channel.h"
#include "capture/layer/python_lines.h"

namespace clrepro::layer {
namespace {

constexpr std::size_t most_addresses = 24;

_Unwind_Reason_Code add_address(_Unwind_Context* frame, void* stack) {
  std::vector<std::uint64_t>& addresses = static_cast<CallStack*>(stack)->addresses;
  addresses.push_back(_Unwind_GetIP(frame));
  return addresses.size() < most_addresses ? _URC_NO_REASON : _URC_END_OF_STACK;
}

int count_module_changes(dl_phdr_info* first, std::size_t, void* stack) {
  static_cast<CallStack*>(stack)->modules = first->dlpi_adds + first->dlpi_subs;
  return 1;
}

}  // namespace

CallStack current_stack(Languages languages) {
  CallStack stack;
  stack.addresses.reserve(most_addresses);
  // backtrace() would load a library into the application.
  _Unwind_Backtrace(add_address, &stack);
  ::dl_iterate_phdr(count_module_changes, &stack);
  if (languages == Languages::also_python) stack.python = python_lines();
  return stack;
}

void CallStacks::announce(Channel& channel, std::uint64_t call, const CallStack& stack) {
  constexpr std::size_t most_stacks = 16384;
  if (const auto known = numbers_.find(stack); known != numbers_.end())
    return channel.send(MessageKind::call_stack, {call, known->second});
  if (numbers_.size() == most_stacks) numbers_.clear();
  const std::uint64_t number = numbers_.size();
  numbers_.emplace(stack, number);
  Payload message{.bytes = stack.python};
  for (const std::uint64_t word : {call, number, stack.modules}) message.add(Tag::number, word);
  for (const std::uint64_t address : stack.addresses) message.add(Tag::number, address);
  channel.send(MessageKind::call_stack, message);
  channel.wait_until_read();
}

}  // namespace clrepro::layer

#include "capture/layer/call_stacks.h"

#include "base/libraries.h"
#include "capture/layer/channel.h"

namespace clrepro::layer {
CallStack current_stack() {
  constexpr std::size_t most_addresses = 25;
  CallStack stack{library_changes(), std::vector<std::uint64_t>(most_addresses)};
  stack.addresses.resize(return_addresses(stack.addresses));
  stack.python = python_lines();
  return stack;
}

void CallStacks::announce(Channel& channel, std::uint64_t call, const CallStack& stack, Pause pause) {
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
  if (!stack.addresses.empty() && (pause == Pause::at_each || number == 0)) channel.wait_until_read();
}

}  // namespace clrepro::layer

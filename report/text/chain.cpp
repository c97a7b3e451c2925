#include "report/text/chain.h"

#include <fmt/format.h>

#include "base/text.h"

namespace clrepro {

static ChainSentence writer_of(const ChainStep& step, std::string_view whose) {
  const std::string call = fmt::format("call {}{}", with_commas(step.call.value()), whose);
  // The innermost line is often that of a helper which makes all launches.
  const std::string outer = step.caller.size() > 1 ? ", from " + to_string(step.caller[1]) : "";
  const std::string place = step.caller.empty()
                                ? "in " + call
                                : fmt::format("at {}{} ({})", to_string(step.caller.front()), outer, call);
  if (step.write)
    return {fmt::format("Kernel `{}` wrote that value{}, launched {}.", step.write->kernel,
                        step.was_copied ? " at the copy's source" : "", place),
            fmt::format("{} | {}", step.write->place.line, step.write->place.text)};
  if (step.is_copy) return {fmt::format("{} copied it there {}.", step.function, place)};
  return {fmt::format("The host sent that value, with {} {}.", step.function, place)};
}

std::vector<ChainSentence> chain_sentences(const Explanation& explanation, std::size_t launches,
                                           std::string_view whose) {
  std::vector<ChainSentence> sentences;
  for (const ChainStep& step : explanation.chain) {
    if (launches == 0) break;
    if (!step.was_copied)
      sentences.push_back(
          {fmt::format("{} {} had read {} = {}.", sentences.empty() ? "Work-item" : "Its work-item",
                       work_item_text(step.read), element_text(step.read), step.value)});
    if (step.call) sentences.push_back(writer_of(step, whose));
    if (step.write) --launches;
  }
  if (!explanation.kernel_owner.empty() && explanation.kernel_owner != "program")
    sentences.push_back({fmt::format("The failing kernel is {}'s.", explanation.kernel_owner)});
  if (!explanation.not_proven.empty())
    sentences.push_back({fmt::format("Not proven: {}.", explanation.not_proven)});
  return sentences;
}

}  // namespace clrepro

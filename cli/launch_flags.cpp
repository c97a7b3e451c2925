#include "cli/launch_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "base/text.h"
#include "model/state/state.h"

namespace clrepro {

static void parse_calls(std::string text, LaunchChoice& choice) {
  std::erase(text, ',');
  const std::size_t dash = text.find('-');
  const auto parse = [&](std::string_view digits, std::uint64_t& number) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return (digits.empty() && text.size() > 1) ||
           (error == std::errc() && end == digits.data() + digits.size());
  };
  if (!parse(std::string_view(text).substr(0, dash), choice.first_call) ||
      !parse(std::string_view(text).substr(dash + 1), choice.last_call) ||
      choice.first_call > choice.last_call)
    throw Error(
        fmt::format("--calls takes a range of call numbers, as in 100-250, and not '{}'", printable(text)));
}

void declare_launch_flags(Command& command, LaunchChoice& choice) {
  command
      .parsed_option(
          "--calls", "A-B", [&choice](const std::string& text) { parse_calls(text, choice); },
          "Check only the launches among these calls")
      .option("--kernel", "K", choice.kernel, "Check only the launches of this kernel");
}

void require_chosen_launch(const std::filesystem::path& trace, const LaunchChoice& choice) {
  if (choice == LaunchChoice()) return;
  bool found = false;
  std::set<std::string> kernels;
  fold(load_trace(trace), StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (call.meaning() != Meaning::launch) return;
    found |= choice.has(call.index, state.kernel_name(call));
    kernels.emplace(state.kernel_name(call));
  });
  if (!found)
    throw Error(fmt::format("--calls and --kernel choose no launch of this trace, whose kernels are: {}",
                            printable(fmt::format("{}", fmt::join(kernels, ", "))).substr(0, 400)));
}

}  // namespace clrepro

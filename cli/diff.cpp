// clrepro diff: where two traces part ways.
#include "analysis/diff/diff.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/diff/memory_diff.h"
#include "base/files.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/text.h"

namespace clrepro {
namespace {

struct DiffArguments {
  std::filesystem::path first;
  std::filesystem::path second;
  std::optional<unsigned> most;
  std::vector<std::string> devices;
  bool memory = false;
  bool json = false;
};

void print_difference(const Difference& difference) {
  const auto side = [](char mark, const std::optional<std::uint64_t>& call, const std::string& text) {
    return fmt::format("  {} {}{}\n", mark, call ? fmt::format("call {}: ", with_commas(*call)) : "", text);
  };
  fmt::print("{}: {}\n{}{}", coloured(name_of(difference.kind), Colour::bold), difference.where,
             coloured(side('-', difference.first_call, difference.first), Colour::red),
             coloured(side('+', difference.second_call, difference.second), Colour::green));
}

int diff_runs(const DiffArguments& arguments) {
  const std::vector<std::string>& named = arguments.devices;
  if (named.size() > 2) throw Error("give --device once for both traces, or once for each");
  catch_interrupts();
  const MemoryDiff found =
      diff_memory({arguments.first, arguments.second},
                  {named.empty() ? "" : named.front(), named.empty() ? "" : named.back()}, interrupted);
  for (const std::string& sentence : found.unchecked) warn("not checked: " + printable(sentence));
  if (arguments.json)
    print_json(found);
  else
    fmt::print("- {}: {}\n+ {}: {}\n{}", printable(arguments.first.string()), outcome_line(found.outcomes[0]),
               printable(arguments.second.string()), outcome_line(found.outcomes[1]),
               memory_diff_text(found));
  return found.same() ? 0 : 1;
}

int diff_traces(const DiffArguments& arguments) {
  if (arguments.memory) return diff_runs(arguments);
  if (!arguments.devices.empty()) throw Error("--device goes with --memory; without it nothing is replayed");
  const Trace first = load_trace(arguments.first);
  const Trace second = load_trace(arguments.second);
  const TraceDiff found = diff(first, second, arguments.most.value_or(5));
  if (arguments.json) {
    print_json({{"same", found.count == 0},
                {"count", found.count},
                {"differences", found.differences},
                {"settings", found.settings},
                {"outcomes", Json::array({first.metadata.outcome, second.metadata.outcome})}});
  } else {
    fmt::print("- {}: {}\n+ {}: {}\n", printable(arguments.first.string()),
               outcome_line(first.metadata.outcome), printable(arguments.second.string()),
               outcome_line(second.metadata.outcome));
    for (const Difference& difference : found.settings) print_difference(difference);
    for (const Difference& difference : found.differences) print_difference(difference);
    if (found.count == 0) fmt::print("the calls, their data and their results are the same\n");
    if (found.count > found.differences.size())
      fmt::print("and {} more; see them with -n\n", with_commas(found.count - found.differences.size()));
  }
  return found.count == 0 ? 0 : 1;
}

}  // namespace

void add_diff(Command& root) {
  const auto arguments = std::make_shared<DiffArguments>();
  root.command("diff", "Show where two runs part ways", "clrepro diff debug.cltrace release.cltrace")
      .option("first", "TRACE", arguments->first, "The run that works")
      .option("second", "TRACE", arguments->second, "The run that fails")
      .option("-n,--most", "N", arguments->most, "Show this many differences (default 5)")
      .flag("--memory", arguments->memory,
            "Replay both, and show the first launch after which their memory differs")
      .option("--device", "D", arguments->devices,
              "With --memory: where to replay both, or if given twice, each (default: as recorded)")
      .sandbox_flags()
      .json(arguments->json)
      .action([arguments] { return diff_traces(*arguments); });
}

}  // namespace clrepro

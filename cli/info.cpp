// clrepro info: a summary of a trace.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/text.h"

namespace clrepro {
namespace {

struct InfoArguments {
  std::filesystem::path trace;
  bool json = false;
};

void print_summary(const TraceInfo& info) {
  const Metadata& metadata = info.metadata;
  const auto row = [](std::string_view label, std::string_view text) {
    fmt::print("{:<13}{}\n", label, printable(text));
  };
  row("application", metadata.application.name);
  if (metadata.ranks != 0) row("rank", fmt::format("{} of {}", metadata.rank, metadata.ranks));
  if (metadata.api != default_api) row("API", name_of(metadata.api));
  if (const Device* device = metadata.device()) row("device", to_string(*device));
  if (!metadata.system.kernel.empty())
    row("system", fmt::format("{}, {}", metadata.system.distribution, metadata.system.kernel));
  for (const auto& [name, value] : metadata.application.environment) row("environment", name + "=" + value);
  row("trace", fmt::format("format {}, {}{}", info.format_version, info.complete ? "complete" : "incomplete",
                           metadata.reduction.history.empty() ? "" : ", minimized"));
  const Totals& totals = metadata.totals;
  row("calls", fmt::format("{} (launches: {})", with_commas(totals.calls), with_commas(totals.launches)));
  row("source", human_size(totals.source_bytes));
  row("data", human_size(totals.data_bytes));
  for (const Gap& gap : metadata.gaps) row("not captured", to_string(gap));
  for (const FailedCall& error : metadata.errors)
    row("error", fmt::format("call {}: {} returned {}", with_commas(error.call), error.function,
                             status_name(metadata.api, error.status)));
  fmt::print("{:<13}{}\n", "outcome", outcome_line(metadata.outcome));
  print_evidence(metadata.outcome);
}

int info(const InfoArguments& arguments) {
  const TraceInfo info = read_info(arguments.trace);
  if (!info.damage.empty()) warn(info.damage + "; showing what comes before");
  if (arguments.json)
    print_json(info);
  else
    print_summary(info);
  return 0;
}

}  // namespace

void add_info(Command& root) {
  const auto arguments = std::make_shared<InfoArguments>();
  root.command("info", "Summarize a trace", "clrepro info app.cltrace")
      .option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .json(arguments->json)
      .action([arguments] { return info(*arguments); });
}

}  // namespace clrepro

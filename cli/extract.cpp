// clrepro extract: a trace's kernel source, as files to edit.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "analysis/sources/source_folder.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace clrepro {
namespace {

struct ExtractArguments {
  std::filesystem::path trace;
  std::filesystem::path folder;
  bool json = false;
};

int extract_command(const ExtractArguments& arguments) {
  const Trace trace = load_trace(arguments.trace);
  const std::vector<std::string> files = extract_sources(trace, arguments.folder);
  std::map<std::string, std::set<std::string>> kernels;
  for (const NamedSource& source : named_sources(trace))
    if (auto names = kernels_in(source.text, source.api);
        !names.empty() && std::ranges::count(files, source.name()) > 0)
      kernels[source.name()] = std::move(names);
  if (arguments.json) {
    print_json({{"folder", arguments.folder.string()}, {"files", files}, {"kernels", kernels}});
    return 0;
  }
  for (const std::string& name : files)
    fmt::print("{}{}\n", printable((arguments.folder / name).string()),
               kernels.contains(name)
                   ? printable(fmt::format("  (kernels: {})", fmt::join(kernels[name], ", ")))
                   : "");
  fmt::print(stderr, "edit them, and give the folder to `clrepro replay` as --source\n");
  return 0;
}

}  // namespace

void add_extract(Command& root) {
  const auto arguments = std::make_shared<ExtractArguments>();
  root.command("extract", "Write a trace's kernel source, headers and build options as files to edit",
               "clrepro extract app.cltrace -o kernels")
      .option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("-o,--output", "DIR", arguments->folder, "The folder for the files")
      .required()
      .json(arguments->json)
      .action([arguments] { return extract_command(*arguments); });
}

}  // namespace clrepro

// clrepro export: a trace as a C program.
#include "report/export/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/text.h"

namespace clrepro {
namespace {

struct ExportArguments {
  std::filesystem::path trace;
  std::filesystem::path folder;
  bool one_thread = false;
  bool python = false;
  bool json = false;
};

int export_script(const Trace& trace, const ExportArguments& arguments) {
  const std::string script = export_python(trace);
  write_folder(arguments.folder,
               {{"repro.py", [&](const std::filesystem::path& path) { write_file(path, script); }}});
  const std::string program = (arguments.folder / "repro.py").string();
  const std::string command = environment_prefix(trace.metadata.application) + "python3 repro.py";
  const std::uint64_t lines = std::ranges::count(script, '\n');
  if (arguments.json)
    print_json({{"program", program},
                {"lines", lines},
                {"files", Json::array()},
                {"command", command},
                {"outcome", trace.metadata.outcome}});
  else
    fmt::print("wrote {} ({} lines)\nin that folder, run: {}\n", printable(program), with_commas(lines),
               command);
  return 0;
}

int export_trace(const ExportArguments& arguments) {
  const Trace trace = load_trace(arguments.trace);
  warn_of_gaps(trace.metadata);
  if (arguments.python) return export_script(trace, arguments);
  ExportChoices choices = usual_choices(trace);
  choices.threads &= !arguments.one_thread;
  const Reproducer reproducer = export_c(trace, choices);
  write_folder(arguments.folder, files_of(reproducer, *trace.store));
  for (const std::string& option : reproducer.left_out)
    warn(fmt::format("the build option {} is left out, since it could read, write or load a file",
                     printable(option)));
  const std::string program = (arguments.folder / "repro.c").string();
  const std::uint64_t lines = std::ranges::count(reproducer.program, '\n');
  if (arguments.json) {
    Json files = Json::array();
    for (const auto& [name, data] : reproducer.files) files.push_back(name);
    print_json({{"program", program},
                {"lines", lines},
                {"files", files},
                {"command", reproducer.command},
                {"outcome", trace.metadata.outcome}});
    return 0;
  }
  fmt::print("wrote {} ({} lines{})\nin that folder, run: {}\n", printable(program), with_commas(lines),
             reproducer.files.empty()
                 ? ""
                 : fmt::format("; files beside it: {}", with_commas(reproducer.files.size())),
             reproducer.command);
  return 0;
}

}  // namespace

void add_export(Command& root) {
  const auto arguments = std::make_shared<ExportArguments>();
  root.command("export", "Write a trace as a C program that needs only the driver",
               "clrepro export small.cltrace -o repro")
      .option("trace", "TRACE", arguments->trace, "A trace, or a ticket's zip")
      .option("-o,--output", "DIR", arguments->folder, "The folder for repro.c and its data")
      .required()
      .flag("--one-thread", arguments->one_thread, "Make calls that overlapped one after the other")
      .flag("--python", arguments->python,
            "Write repro.py for pyopencl, from a minimized trace of one launch")
      .json(arguments->json)
      .action([arguments] { return export_trace(*arguments); });
}

}  // namespace clrepro

// clrepro minimize: shrinks a trace while it fails the same way. clrepro worker: serves it from another
// machine.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/output_lock.h"
#include "base/terminal.h"
#include "cli/commands.h"
#include "cli/minimize_flags.h"
#include "cli/output.h"
#include "format/text.h"
#include "format/trace_input.h"

namespace clrepro {
namespace {

struct MinimizeArguments {
  MinimizeOptions options;
  bool json = false;
};

Json rate_json(Rate rate) { return {{"runs", rate.runs}, {"failures", rate.failures}}; }

Json minimized_json(const MinimizeOptions& options, const MinimizeResult& result) {
  return {{"outcome", result.outcome},
          {"before", read_info(options.input)},
          {"after", read_info(options.output)},
          {"replays", result.replays},
          {"simulations", result.simulations},
          {"seconds", result.seconds},
          {"output", options.output.string()},
          {"finished", result.finished},
          {"rate_before", rate_json(result.rate_before)},
          {"rate_after", rate_json(result.rate_after)},
          {"threads", result.threads},
          {"checks", result.checks},
          {"others", result.others},
          {"remains", result.remains}};
}

void print_minimized(const MinimizeOptions& options, const MinimizeResult& result) {
  print_failure(result.outcome);
  fmt::print("The small case has {}. That took {:.0f} s.\n", size_text(result.after, result.before),
             result.seconds);
  fmt::print("It fails in {} of {} replays{}, and the original in {} of {}.\n", result.rate_after.failures,
             result.rate_after.runs, result.threads ? " with --threads" : "", result.rate_before.failures,
             result.rate_before.runs);
  for (const std::string& check : result.checks) fmt::print("check: {}\n", printable(check));
  for (const std::string& remainder : result.remains) fmt::print("remains: {}\n", remainder);
  fmt::print("Wrote {}\n", printable(options.output.string()));
}

int run_minimize(MinimizeArguments& arguments) {
  MinimizeOptions& options = arguments.options;
  if (options.output.empty())
    options.output =
        (is_copy_of_stream(options.input) ? options.input.filename() : std::filesystem::path(options.input))
            .replace_extension("min.cltrace");
  const OutputLock lock(options.output);
  const MinimizeResult result = minimize_with_progress(options);
  if (!result.finished)
    fmt::print(stderr,
               "clrepro: stopped early; `minimize` with the same input and output resumes from {}.journal\n",
               options.output.string());
  if (arguments.json)
    print_json(minimized_json(options, result));
  else
    print_minimized(options, result);
  return 0;
}

}  // namespace

void add_minimize(Command& root) {
  const auto arguments = std::make_shared<MinimizeArguments>();
  MinimizeOptions& options = arguments->options;
  Command command = root.command("minimize", "Shrink a trace while it fails the same way",
                                 "clrepro minimize app.cltrace -o small.cltrace");
  command.option("trace", "TRACE", options.input, "A trace, or a ticket's zip")
      .option("-o,--output", "TRACE", options.output,
              "Where the best trace so far is kept (default: NAME.min.cltrace)")
      .option("--timeout", "S", options.timeout, "Seconds without progress that count as a hang")
      .flag("-v,--verbose", options.verbose, "Print the verdict on each candidate")
      .flag("--guard", options.replay.guard, "Surround buffers with guard zones")
      .flag("--check", options.replay.check,
            "Fail at any bug of the application that rules, guards or Oclgrind find")
      .sandbox_flags()
      .flag("--threads", options.replay.threads, "Replay on the recorded threads from the start")
      .flag("--sync", options.sync,
            "Put the journal on disk before each replay, for failures that freeze the machine");
  declare_minimize_flags(command, options);
  command.json(arguments->json).action([arguments] { return run_minimize(*arguments); });
}

void add_worker(Command& root) {
  const auto is_strangers = std::make_shared<bool>();
  root.command("worker", "Serve a minimize on another machine, which starts this itself",
               "clrepro minimize app.cltrace --on 'ssh gpu1'")
      .flag("--stranger", *is_strangers, "The traces are not the user's own")
      .sandbox_flags()
      .action([is_strangers] {
        if (*is_strangers) admit_stranger();
        require_linux("`clrepro worker`");
        catch_interrupts();
        tolerate_closed_output();
        serve_as_worker(interrupted);
        return 0;
      });
}

}  // namespace clrepro

#include "cli/command.h"

#include <CLI/CLI.hpp>

#include "base/files.h"
#include "format/metadata.h"
#include "format/trace_input.h"

namespace clrepro {
namespace {

constexpr const char* traces_name = "traces";

CLI::Option* last_option(CLI::App& app) { return app.get_options().back(); }

std::string must_be_positive(const std::string& text) {
  return std::strtod(text.c_str(), nullptr) > 0 ? "" : "'" + text + "' is not a number above zero";
}

std::string must_not_be_negative(const std::string& text) {
  return text.starts_with('-') ? "'" + text + "' is negative" : "";
}

/// Call numbers are printed as "15,517".
std::string without_commas(std::string text) {
  std::erase(text, ',');
  return text;
}

}  // namespace

Command Command::command(const std::string& name, const std::string& summary, const std::string& example) {
  return {*app_->add_subcommand(name, summary)->group(group_)->footer("Example:\n  " + example), *choices_};
}

Command& Command::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help);
  return *this;
}

template <class T>
Command& Command::option(const std::string& names, const std::string& value_name, T& target,
                         const std::string& help) {
  CLI::Option* option = nullptr;
  if constexpr (std::is_same_v<T, std::filesystem::path>) {
    // The parser would read a path up to its first space.
    option = app_->add_option_function<std::string>(
        names, [&target](const std::string& text) { target = text; }, help);
    if (value_name == "TRACE" && !names.starts_with('-')) choices_->traces.emplace(app_, &target);
  } else if constexpr (std::is_same_v<T, std::optional<std::string>>) {
    option = app_->add_option_function<std::string>(
        names, [&target](const std::string& text) { target = text; }, help);
  } else if constexpr (requires { target.has_value(); }) {
    using Number = typename T::value_type;
    option =
        app_->add_option_function<Number>(names, [&target](const Number& number) { target = number; }, help);
    if constexpr (std::is_same_v<Number, std::uint64_t>) option->transform(without_commas);
    option->check(std::is_same_v<Number, std::uint64_t> ? must_not_be_negative : must_be_positive);
  } else {
    option = app_->add_option(names, target, help);
    if constexpr (!std::is_same_v<T, std::string>) option->allow_extra_args(false);
  }
  option->type_name(value_name)->required(!names.starts_with('-'));
  return *this;
}

using Text = const std::string&;
template Command& Command::option(Text, Text, std::string&, Text);
template Command& Command::option(Text, Text, std::filesystem::path&, Text);
template Command& Command::option(Text, Text, std::vector<std::string>&, Text);
template Command& Command::option(Text, Text, std::optional<std::string>&, Text);
template Command& Command::option(Text, Text, std::optional<double>&, Text);
template Command& Command::option(Text, Text, std::optional<unsigned>&, Text);
template Command& Command::option(Text, Text, std::optional<std::uint64_t>&, Text);

Command& Command::sandbox_flags(bool* yes, const std::string& more_help) {
  choices_->running.insert(app_);
  SandboxChoice& choice = choices_->sandbox;
  flag("--sandbox", choice.always,
       "Keep the replays from your files and the network, also for a trace of your own");
  flag("--no-sandbox", choice.never, "Run a trace that is not your own with your rights");
  app_->add_flag_callback(
      "--yes",
      [&choice, yes] {
        choice.agrees = true;
        if (yes) *yes = true;
      },
      "Agree to run a stranger's kernels on a CPU where there is no sandbox" + more_help);
  return *this;
}

Command& Command::parsed_option(Text names, Text value_name, const std::function<void(Text)>& parse,
                                Text help) {
  app_->add_option_function<std::string>(names, parse, help)->type_name(value_name);
  return *this;
}

Command& Command::group(Text heading) {
  group_ = heading;
  if (app_->get_parent()) app_->option_defaults()->group(heading);
  return *this;
}

Command& Command::required() {
  last_option(*app_)->required();
  return *this;
}

Command& Command::traces(std::vector<std::string>& target, const std::string& help) {
  app_->add_option(traces_name, target, help)->type_name("TRACE");
  return *this;
}

Command& Command::application(std::vector<std::string>& target) {
  // run_command_line passes what follows "--" around the parser, which would split an argument like "[a,b]".
  app_->footer(app_->get_footer() + "\n\nThe application and its arguments follow \"--\".");
  choices_->applications.emplace(app_, &target);
  return *this;
}

void Command::action(std::function<int()> run) {
  app_->callback([choices = choices_, run = std::move(run)] { choices->action = run; });
}

int run_command_line(int argc, char** argv, std::string_view commit, void (*declare)(Command& root)) {
  CLI::App app(
      "Records an OpenCL or CUDA application, replays it, shrinks its failure and writes the ticket.",
      "clrepro");
  app.set_version_flag("--version",
                       "clrepro " + std::string(tool_version()) + " (commit " + std::string(commit) + ")");
  app.footer(
      "Start with:\n  clrepro catch -- ./app its arguments\n\n`clrepro COMMAND --help` describes a command.");
  app.require_subcommand(0, 1);
  Command::Choices choices;
  Command root(app, choices);
  declare(root);

  CLI::App* named = nullptr;
  for (CLI::App* command : app.get_subcommands({}))
    if (argc > 1 && command->get_name() == argv[1]) named = command;
  if (!named && argc > 1 && argv[1][0] != '-')
    throw Error(std::string("there is no command '") + argv[1] + "'; `clrepro --help` lists them");
  const auto application = choices.applications.find(named);
  char** end = argv + argc;
  if (application != choices.applications.end()) {
    end = std::find(argv, end, std::string_view("--"));
    if (end != argv + argc) application->second->assign(end + 1, argv + argc);
  }

  const std::string help = std::string("see `clrepro ") + (named ? named->get_name() + " " : "") + "--help`";
  try {
    app.parse(static_cast<int>(end - argv), argv);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    if (application != choices.applications.end() && end == argv + argc &&
        dynamic_cast<const CLI::ExtrasError*>(&error) && !named->remaining().empty() &&
        !named->remaining().front().starts_with('-'))
      throw Error("put \"--\" before the application; " + help);
    throw Error(error.what() + ("; " + help));
  }
  if (!choices.action) throw Error("name a command; " + help);
  if (application != choices.applications.end() && application->second->empty() &&
      (end != argv + argc || !named->get_option_no_throw(traces_name)))
    throw Error("name the application after \"--\"; " + help);
  choose_sandbox(choices.sandbox);
  for (const auto& [command, trace] : choices.traces) {
    if (command != named) continue;
    *trace = locate_trace(*trace);
    if (choices.running.contains(command)) admit_trace(*trace);
  }
  return choices.action();
}

}  // namespace clrepro

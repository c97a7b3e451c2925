// How a command declares its arguments. Only command.cpp includes the parser, which is slow to compile.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tools/sandbox.h"

namespace CLI {
class App;
}

namespace clrepro {

/// Names without a dash are positional. Targets must outlive the parse: keep them in a shared_ptr that the
/// action holds.
class Command {
 public:
  struct Choices {
    std::function<int()> action;
    std::map<CLI::App*, std::vector<std::string>*> applications;
    std::multimap<CLI::App*, std::filesystem::path*> traces;
    std::set<CLI::App*> running;  ///< the commands that run their traces
    SandboxChoice sandbox;
  };
  Command(CLI::App& app, Choices& choices) : app_(&app), choices_(&choices) {}

  /// Adds a subcommand.
  Command command(const std::string& name, const std::string& summary, const std::string& example);

  Command& flag(const std::string& names, bool& target, const std::string& help);
  /// For std::string, std::filesystem::path, std::vector<std::string> (repeatable), and std::optional of
  /// std::string, double (positive), unsigned (positive) or std::uint64_t. Positional arguments are required,
  /// and one whose value is named TRACE may be a pipe or a folder: the action gets a regular file.
  template <class T>
  Command& option(const std::string& names, const std::string& value_name, T& target,
                  const std::string& help);
  /// `parse` may throw Error.
  Command& parsed_option(const std::string& names, const std::string& value_name,
                         const std::function<void(const std::string&)>& parse, const std::string& help);
  /// The heading in --help for the options and the commands that follow.
  Command& group(const std::string& heading);
  /// Makes the option declared last a required one.
  Command& required();
  /// Any number of positional arguments. A command that has them can do without an application.
  Command& traces(std::vector<std::string>& target, const std::string& help);
  /// The application and its arguments, behind "--".
  Command& application(std::vector<std::string>& target);
  /// For a command that runs a trace's code: declares --sandbox, --no-sandbox and --yes, and admits each
  /// TRACE before the action. `yes` also gets the last, where it means more.
  Command& sandbox_flags(bool* yes = nullptr, const std::string& more_help = "");
  Command& json(bool& target) { return flag("--json", target, "Print one JSON object"); }

  /// What to do when this command is chosen; it returns the exit code.
  void action(std::function<int()> run);

 private:
  CLI::App* app_;
  std::string group_ = "Commands";
  Choices* choices_;
};

/// Parses the command line against the commands that `declare` adds, and runs the chosen one.
int run_command_line(int argc, char** argv, std::string_view commit, void (*declare)(Command& root));

}  // namespace clrepro

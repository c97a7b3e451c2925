#include <fmt/core.h>

#include "base/files.h"
#include "base/memory_limit.h"
#include "base/standard_streams.h"
#include "cli/commands.h"

namespace {

constexpr const char* commit =
#include "commit.inc"
    ;

void declare(clrepro::Command& root) {
  using namespace clrepro;
  root.group("From a failure to a ticket");
  add_catch(root);
  add_triage(root);
  add_doctor(root);
  root.group("One step at a time");
  add_record(root);
  add_attach(root);
  add_replay(root);
  add_explain(root);
  add_minimize(root);
  add_report(root);
  add_export(root);
  root.group("Looking into a trace");
  add_info(root);
  add_dump(root);
  add_inspect(root);
  add_extract(root);
  add_compare(root);
  add_diff(root);
  root.group("Other commands");
  add_mark(root);
  add_devices(root);
  add_worker(root);
}

}  // namespace

int main(int argc, char** argv) try {
  clrepro::guard_standard_streams();
  const int code = clrepro::run_command_line(argc, argv, commit, declare);
  if (std::fflush(stdout) != 0) throw clrepro::system_error("cannot write the output");
  return code;
} catch (const std::filesystem::filesystem_error& error) {
  if (error.path1().empty())
    std::fprintf(stderr, "clrepro: %s\n", error.what());
  else
    std::fprintf(stderr, "clrepro: cannot use %s: %s\n", error.path1().string().c_str(),
                 error.code().message().c_str());
  return 2;
} catch (const std::exception& exception) {
  std::fprintf(stderr, "clrepro: %s\n", clrepro::message_for(exception).c_str());
  const auto* error = dynamic_cast<const clrepro::Error*>(&exception);
  return error ? error->exit_code : 2;
}

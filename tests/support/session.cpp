#include "tests/support/session.h"

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "base/process.h"

namespace clrepro::test {

std::string Result::field(const std::string& pointer) const {
  const auto json = nlohmann::json::parse(out, nullptr, false);
  const nlohmann::json::json_pointer where(pointer);
  if (json.is_discarded() || !json.contains(where)) return "no " + pointer + " in: " + out + err;
  return json[where].is_string() ? json[where].get<std::string>() : json[where].dump();
}

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  return stream << "exit " << result.code << "\n" << result.out << result.err;
}

Session::Session() {
  environment = {{"HAYSTACK_ROUNDS", "12"},
                 {"XDG_CACHE_HOME", built_file("test-cache").string()},
                 {"XDG_STATE_HOME", built_file("test-state").string()},
                 {"CLREPRO_SANDBOX", std::nullopt},
                 {"OCL_ICD_FILENAMES", std::nullopt},
                 {"OPENCL_LAYERS", std::nullopt}};
  std::filesystem::create_directories(built_file("test-cache"));
  use(Driver::pocl);
}

void Session::use(Driver driver) {
  const std::map<Driver, std::string> vendors = {
      {Driver::pocl, "pocl.icd"},
      {Driver::rusticl, "rusticl.icd"},
      {Driver::clover, "mesa.icd"},
      {Driver::oclgrind, "/usr/lib/oclgrind/liboclgrind-rt-icd.so"},
      {Driver::faulty, app("libfaulty.so")},
      {Driver::all, "/etc/OpenCL/vendors"},
      {Driver::none, folder_.path()}};
  const auto only_for = [&](Driver wanted, const char* value) {
    return driver == wanted ? std::optional<std::string>(value) : std::nullopt;
  };
  environment["OCL_ICD_VENDORS"] = vendors.at(driver);
  environment["RUSTICL_ENABLE"] = only_for(Driver::rusticl, "llvmpipe");
  environment["LP_CL"] = only_for(Driver::clover, "1");
}

Result Session::run(const std::vector<std::string>& argv) const {
  const Finished finished = run_tool({argv, environment, folder_.path()}, "", Seconds(500));
  return {WIFSIGNALED(finished.status) ? 128 + WTERMSIG(finished.status) : WEXITSTATUS(finished.status),
          finished.out, finished.err};
}

Result Session::clrepro(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), built_file("bin/clrepro"));
  return run(arguments);
}

Result Session::record(const std::vector<std::string>& application, std::vector<std::string> flags) const {
  flags.insert(flags.begin(), {"record", "-o", "app.cltrace"});
  flags.emplace_back("--");
  flags.insert(flags.end(), application.begin(), application.end());
  return clrepro(flags);
}

Result Session::replay(std::vector<std::string> flags) const {
  flags.insert(flags.begin(), {"replay", "app.cltrace", "--json"});
  return clrepro(flags);
}

std::vector<std::string> Session::haystack(const std::string& needle) {
  const std::filesystem::path cases = source_file("tests/apps/cases");
  if (needle.ends_with(".cl")) return {app("haystack"), cases, cases / needle};
  return {app(needle.empty() ? "haystack" : "haystack_" + needle.substr(0, needle.size() - 2)), cases};
}

}  // namespace clrepro::test

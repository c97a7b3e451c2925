// clrepro doctor: tries recording and replaying for real, and names the fix for what fails.
#include "workflow/doctor/doctor.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/output.h"
#include "format/text.h"

namespace clrepro {
namespace {

int doctor_command(bool json) {
  const std::vector<Checkup> checkups = check_machine();
  const bool healthy =
      std::ranges::all_of(checkups, [](const Checkup& checkup) { return checkup.passed || !checkup.needed; });
  Json list = Json::array();
  for (const Checkup& checkup : checkups) {
    list.push_back({{"name", checkup.name},
                    {"passed", checkup.passed},
                    {"needed", checkup.needed},
                    {"text", checkup.text}});
    const std::string mark = checkup.passed   ? coloured("ok  ", Colour::green)
                             : checkup.needed ? coloured("FAIL", Colour::red)
                                              : coloured("note", Colour::yellow);
    if (!json) fmt::print("{} {}: {}\n", mark, checkup.name, printable(checkup.text));
  }
  if (json) print_json({{"healthy", healthy}, {"checks", list}});
  return healthy ? 0 : 1;
}

}  // namespace

void add_doctor(Command& root) {
  const auto json = std::make_shared<bool>();
  root.command("doctor", "Test whether recording works here, and name the fix if not", "clrepro doctor")
      .json(*json)
      .action([json] { return doctor_command(*json); });
}

}  // namespace clrepro

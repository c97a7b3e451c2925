#include "replay/opencl/accesses/checked_program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>
#include <sstream>

#include "base/files.h"
#include "base/paths.h"
#include "model/editing/draft.h"
#include "model/opencl/driver_macros.h"
#include "model/programs/options.h"
#include "model/programs/source_lines.h"
#include "tools/clang.h"

namespace clrepro::opencl {

/// Without its line markers, and without the pragmas that unroll loops, whose macros clang leaves unexpanded.
void CheckedProgram::append_unit(std::string_view preprocessed, std::string& text) {
  Line place{.unit = units_.size() - 1};
  std::istringstream lines{std::string(preprocessed)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("# ")) {
      const std::size_t quote = line.find('"') + 1;
      place.file = last_part(line.substr(quote, line.rfind('"') - quote));
      if (place.file == "<stdin>") place.file.clear();
      place.number = std::strtoul(&line[2], nullptr, 10);
      continue;
    }
    const std::size_t first = line.find_first_not_of(" \t");
    if (first != std::string::npos && (line[first] != '#' || line.find("OPENCL") != std::string::npos)) {
      lines_[text.size()] = place;
      text += line + '\n';
    }
    ++place.number;
  }
}

void CheckedProgram::make(const Origin& steps, const std::set<std::string>& kernels,
                          std::span<const Device> devices) {
  const auto clang = find_clang();
  if (!clang) throw Error("clang is not installed");
  if (steps.empty()) throw Error("the trace has its program only as a binary or as SPIR-V");
  std::string text;
  for (const BuildStep& step : steps) {
    if (step.meaning == Meaning::link) continue;
    const SourceProgram& unit = units_.emplace_back(
        SourceProgram{.source = step.source, .options = step.options, .includes = step.includes});
    const auto preprocessed = preprocess_for_device(*clang, unit, driver_macros(devices, step.options));
    if (!preprocessed) throw Error("clang does not accept its source");
    append_unit(*preprocessed, text);
    // These change what the source means. The optimizer stays on, since the tests are slow without it.
    for (const std::string& option : split_options(step.options))
      if ((option.starts_with("-cl-std=") || option.ends_with("-math") ||
           option == "-cl-single-precision-constant" ||
           source::one_of(option,
                          "-cl-mad-enable -cl-denorms-are-zero -cl-unsafe-math-optimizations "
                          "-cl-fp32-correctly-rounded-divide-sqrt")) &&
          options.find(option) == std::string::npos)
        options += option + " ";
  }
  text = reached_part(text, kernels, false);
  std::optional<Json> tree = syntax_tree(*clang, text, options);
  // Some drivers take their latest version of the language without being asked.
  if (!tree && options.find("-cl-std=") == std::string::npos)
    tree = syntax_tree(*clang, text, options + "-cl-std=CL2.0");
  if (!tree) throw Error("clang does not accept its source");
  code = with_tested_accesses(text, *tree);
  options += "-w";
  text_ = std::move(text);
}

std::shared_ptr<const CheckedProgram> CheckedProgram::of(const Origin& steps,
                                                         const std::set<std::string>& kernels,
                                                         std::span<const Device> devices) {
  constexpr std::size_t most_kept = 256;
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const CheckedProgram>> kept;

  std::string key = fmt::to_string(fmt::join(kernels, " "));
  for (const Device& device : devices) key += device.used ? device.version + device.extensions : "";
  for (const BuildStep& step : steps) {
    key += fingerprint(step.source) + fingerprint(step.options);
    for (const auto& [name, text] : step.includes.headers) key += name + fingerprint(text);
  }
  if (const std::scoped_lock lock(mutex); kept.contains(key)) return kept.at(key);
  const auto program = std::make_shared<CheckedProgram>();
  program->make(steps, kernels, devices);
  const std::scoped_lock lock(mutex);
  if (kept.size() == most_kept) kept.clear();
  return kept[key] = program;
}

SourcePlace CheckedProgram::place_of(const Site& site) const {
  const Line& line = std::prev(lines_.upper_bound(site.offset))->second;
  const std::string whole = source_line(units_[line.unit], line.file, line.number);
  return {line.file, line.number, is_crowded(whole) ? statement_at(text_, site.offset) : whole};
}

}  // namespace clrepro::opencl

#include "model/programs/kernel_sources.h"

#include "model/api.h"
#include "model/programs/options.h"
#include "model/programs/source_programs.h"

namespace clrepro {
namespace {

source::Expanded expanded_source(const BuildStep& step, const source::DriverMacros& driver) {
  std::map<std::string, std::string> headers;
  for (const auto& [name, text] : step.includes.headers)
    headers[name] = apply_redirects(text, name, step.includes);
  std::string text;
  for (const std::string& option : split_options(step.options))
    if (option.starts_with("-include ")) text += "#include \"" + option_operand(option, "-include") + "\"\n";
  text += apply_redirects(step.source, "", step.includes);
  return source::expand(text, definitions_in(step.options), headers, driver);
}

}  // namespace

const KernelSources::Trees& KernelSources::trees_of(const State& state, ObjectId program) {
  const auto [known, is_new] = trees_.try_emplace({program, state.program(program)->builds.size()});
  if (!is_new) return known->second;
  const Api& api = api_of(state.program(program)->api);
  for (const BuildStep& step : steps_of(state, program, store_)) {
    if (step.meaning == Meaning::link) continue;
    const auto [text, guess] = expanded_source(
        step, macros_ ? macros_(state.devices(), step.options) : api.macros(state.devices(), step.options));
    known->second.push_back({std::make_unique<source::Tree>(text, api.traits.dialect), guess});
  }
  return known->second;
}

const KernelSources::Definition* KernelSources::find(const State& state, const Kernel& kernel) {
  const Program* program = state.program(kernel.program);
  if (!program) return nullptr;
  const auto [known, is_new] =
      definitions_.try_emplace({kernel.program, program->builds.size(), kernel.name});
  Definition& definition = known->second;
  if (is_new)
    for (const auto& [tree, guess] : trees_of(state, kernel.program))
      if (const source::Declaration* found = find_definition(*tree, kernel.name)) {
        definition = {tree.get(), found, parameters_of(*tree, *found), {}, local_bytes_of(*tree, *found),
                      guess};
        for (const source::Parameter& parameter : definition.parameters)
          definition.accesses.push_back(accesses_of(*tree, *found, parameter));
      }
  return definition.kernel ? &definition : nullptr;
}

}  // namespace clrepro

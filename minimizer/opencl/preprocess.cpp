// Expands macros and includes with clang, under the macros that the driver itself defines.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "format/opencl/calls.h"
#include "format/opencl/opencl.h"
#include "minimizer/sources.h"
#include "model/editing/dependencies.h"
#include "model/programs/options.h"
#include "tools/clang.h"

namespace clrepro::passes {
namespace {

using source::one_of;

struct MacroUse {
  bool any = false;               ///< other than pragmas
  std::set<std::string> tested;   ///< by conditions
  std::set<std::string> defined;  ///< by the program

  void read(std::string_view text) {
    for (const source::Word& word : source::tokenize(text).words) {
      const auto names =
          word.kind == source::WordKind::directive ? names_in(word) : std::vector<std::string>();
      if (names.empty() || names[0] == "pragma") continue;
      any = true;
      if (one_of(names[0], "if ifdef ifndef elif")) tested.insert(names.begin() + 1, names.end());
      if (names[0] == "define" && names.size() > 1) defined.insert(names[1]);
    }
  }
};

/// Asks the driver's compiler which conditions hold. The answer is spelled out in the name of a kernel.
std::optional<std::string> ask_driver(const PassInput& input, const SourceProgram& program,
                                      std::span<const std::string> conditions) {
  std::string text;
  std::string name = "p";
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    text += fmt::format(
        "#if {1}\n#define CLREPRO_{0} JOIN({2}, 1)\n#else\n#define CLREPRO_{0} JOIN({2}, 0)\n#endif\n", i,
        conditions[i], name);
    name = fmt::format("CLREPRO_{}", i);
  }
  text += fmt::format("#define PASTE(a, b) a##b\n#define JOIN(a, b) PASTE(a, b)\nkernel void {}(void) {{}}\n",
                      name);

  const Trace& trace = input.trace;
  std::vector<bool> kept(trace.steps.size());
  kept[program.created] = true;
  Draft probe(trace);
  probe.keep_only(with_needs(trace, std::move(kept), Follow::objects));
  replace_source(probe, program, text);
  std::vector<std::string> options = split_options(program.options);
  std::erase_if(options, [](const std::string& option) { return !option.starts_with("-cl-"); });
  Call build = opencl::make_call<FunctionId::clBuildProgram>({{"program", Handle{program.id}}});
  set_options(build, options);
  probe.insert(trace.steps.size(), build);
  probe.insert(trace.steps.size(), opencl::make_call<FunctionId::clGetProgramInfo>(
                                       {{"program", Handle{program.id}},
                                        {"param_name", Number{CL_PROGRAM_KERNEL_NAMES}},
                                        {"param_value_size", Number{conditions.size() + 2}},
                                        {"param_value", Out{}}}));
  std::string answer;
  if (const auto observed = input.observe(probe.finish(), 1))
    for_each_call(*observed, [&](std::size_t, const Call& call) { answer = call.find(Role::answer).text(); });
  return answer.size() > conditions.size() ? std::optional(answer.substr(1, conditions.size()))
                                           : std::nullopt;
}

/// Directives that make clang agree with the driver on the macros that the program tests.
std::string driver_prelude(const PassInput& input, const SourceProgram& program, const MacroUse& directives) {
  constexpr std::size_t batch = 100;
  constexpr int version_bits = 10;
  std::vector<std::string> conditions;
  std::vector<std::pair<std::string, bool>> asked;  // a macro, and whether its value is asked for as well
  for (const std::string& name : directives.tested) {
    const bool reserved = name.starts_with("__") || name.starts_with("cl_") || name.starts_with("CL_");
    if (name == "defined" || name.starts_with("__has_") || program.options.find(name) != std::string::npos ||
        (!reserved && directives.defined.contains(name)))
      continue;
    asked.emplace_back(name, one_of(name, "__OPENCL_VERSION__ __OPENCL_C_VERSION__"));
    conditions.push_back("defined " + name);
    for (int bit = version_bits; asked.back().second && bit-- > 0;)
      conditions.push_back(fmt::format("{} >> {} & 1", name, bit));
  }
  std::string bits;
  for (std::size_t from = 0; from < conditions.size(); from += batch) {
    const auto answer = ask_driver(
        input, program, std::span(conditions).subspan(from, std::min(batch, conditions.size() - from)));
    if (!answer) return {};
    bits += *answer;
  }
  std::string prelude;
  std::size_t at = 0;
  for (const auto& [name, valued] : asked) {
    const bool defined = bits[at++] == '1';
    // A constant of the driver's header, such as M_PI, must stay in the text.
    std::string value = name.starts_with("__") || name.starts_with("cl_") ? "1" : name;
    if (valued)
      value = std::to_string(
          std::strtoul(bits.substr(std::exchange(at, at + version_bits), version_bits).c_str(), nullptr, 2));
    if (!defined || valued) prelude += fmt::format("#undef {}\n", name);
    if (defined) prelude += fmt::format("#ifndef {0}\n#define {0} {1}\n#endif\n", name, value);
  }
  return prelude;
}

}  // namespace

Proposal preprocess(const PassInput& input) {
  Edits edits;
  for (const SourceProgram& program :
       input.clang ? source_programs(input.trace) : std::vector<SourceProgram>()) {
    const bool has_macros = without_macros(program.options) != split_options(program.options);
    MacroUse directives;
    directives.read(program.source);
    for (const auto& [name, text] : program.includes.headers) directives.read(text);
    if (!program.built || (!directives.any && !has_macros)) continue;
    const auto expanded =
        clrepro::preprocess(*input.clang, program, driver_prelude(input, program, directives));
    if (!expanded) continue;
    edits.add([program, text = source::lay_out(source::tokenize(*expanded).words)](
                  Draft& draft) { set_preprocessed_source(draft, program, text); },
              fingerprint(program.source + program.options));
  }
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes

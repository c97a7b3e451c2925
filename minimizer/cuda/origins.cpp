// The passes over the source behind a module as a whole: to add the user's, to expand its macros, to drop its
// options, and to drop one that cannot be shrunk.
#include <fmt/format.h>

#include "analysis/sources/cuda/modules.h"
#include "minimizer/sources.h"
#include "model/programs/options.h"
#include "source/preprocessor.h"

namespace clrepro::passes {
namespace {

void edit_origin(Draft& draft, std::size_t position, const std::function<void(BuildStep&)>& change) {
  Call& load = draft.edit(position);
  Origin origin = read_origin(load.find(Role::binary_origin), draft.store());
  change(origin.back());
  load.replace(Role::binary_origin, to_value(origin, draft.store()));
}

}  // namespace

Proposal cuda_user_source(const PassInput& input) {
  if (input.user_source.empty()) return {};
  const std::string text = cuda::read_user_source(input.user_source);
  Edits edits;
  for (const std::size_t position : cuda::modules_defined_by(input.trace, text))
    edits.add([=](Draft& draft) { cuda::attach_user_source(draft.edit(position), text, "", draft.store()); },
              "source");
  return edits.propose(Grouping::singly);
}

// The compiler's own macros are not known, so only a run shows whether the result is the same kernel.
Proposal cuda_macros(const PassInput& input) {
  Edits edits;
  for (const SourceProgram& program : editable_programs(input.trace)) {
    const std::vector<std::string> definitions = definitions_in(program.options);
    if (definitions.empty() && program.source.find("define") == std::string::npos) continue;
    std::string text;
    for (const IncludeLine& line : find_includes(program.source)) text += "#include " + line.operand + '\n';
    text += source::expand(program.source, definitions, {}).text;
    edits.add([program, laid_out = source::lay_out(source::tokenize(text).words)](
                  Draft& draft) { replace_source(draft, program, laid_out); },
              fingerprint(program.source));
  }
  return edits.propose(Grouping::halves);
}

Proposal cuda_options(const PassInput& input) {
  Edits edits;
  for (const SourceProgram& program : editable_programs(input.trace)) {
    const auto add = [&](std::function<void(BuildStep&)> change) {
      edits.add([position = program.created, change = std::move(change)](Draft& draft) {
        edit_origin(draft, position, change);
      });
    };
    for (const std::string& option : split_options(program.options))
      add([option](BuildStep& step) {
        std::vector<std::string> options = split_options(step.options);
        std::erase(options, option);
        step.options = fmt::to_string(fmt::join(options, " "));
      });
  }
  return edits.propose(Grouping::halves);
}

// The search lays out each source that it can compile.
Proposal cuda_drop_source(const PassInput& input) {
  Edits edits;
  for (const ParsedProgram& parsed : parse_programs(input.trace))
    if (!parsed.tree.laid_out)
      edits.add([position = parsed.program.created](Draft& draft) {
        draft.edit(position).replace(Role::binary_origin, Null{});
      });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes

#include "minimizer/sources.h"

#include <memory>

#include "model/api.h"

namespace clrepro {
namespace {

/// The words that an edit touches and their neighbours, which tell it from others even after the rest
/// changed.
std::string key_of(const source::Tree& tree, const source::Edit& edit) {
  constexpr std::size_t around = 1;
  std::string key;
  for (const auto& [range, text] : edit) {
    key += tree.spell({range.begin - std::min(range.begin, around), range.begin}) + '\n' + tree.spell(range) +
           '\n' + tree.spell({range.end, std::min(range.end + around, tree.all().end)}) + '\n' + text;
  }
  return fingerprint(key);
}

}  // namespace

bool ParsedProgram::is_entry(const source::Declaration& declaration) const {
  return !declaration.parameters.empty() && kernels.contains(declaration.names[0]);
}

std::vector<SourceProgram> editable_programs(const Trace& trace) {
  return api_of(trace.metadata).traits.driver_compiles_source ? source_programs(trace)
                                                              : origin_programs(trace);
}

std::vector<ParsedProgram> parse_programs(const Trace& trace) {
  std::vector<ParsedProgram> programs;
  for (SourceProgram& program : editable_programs(trace)) {
    source::Tree tree(program.source, api_of(trace.metadata).traits.dialect);
    programs.push_back({std::move(program), std::move(tree), {}});
  }
  const State state = state_of(trace);
  const auto parsed_of = [&](ObjectId program) {
    const Program* known = state.program(program);
    std::vector<ParsedProgram*> found;
    for (ParsedProgram& parsed : programs)
      if (parsed.program.id == program || (known && std::ranges::count(known->inputs, parsed.program.id) > 0))
        found.push_back(&parsed);
    return found;
  };
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    // One that crashes has made no kernel, but needs one.
    if (const auto creation = call.as<Meaning::make_kernel>()) {
      for (ParsedProgram* parsed : parsed_of(creation[Role::program].id()))
        parsed->kernels[std::string(source::unqualified(state.kernel_name(call)))];
      return;
    }
    const bool sets = call.meaning() == Meaning::set_argument || call.row().has(Role::arguments);
    const Kernel* kernel = sets || call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr;
    if (!kernel) return;
    for (ParsedProgram* parsed : parsed_of(kernel->program)) {
      auto& setters = parsed->kernels[std::string(source::unqualified(kernel->name))];
      if (sets) setters.push_back(position);
    }
  });
  return programs;
}

Proposal edit_sources(const PassInput& input, Grouping grouping,
                      const std::function<void(const ParsedProgram&, std::vector<SourceEdit>&)>& generate) {
  struct Found {
    std::vector<ParsedProgram> programs;
    std::vector<SourceEdit> edits;
    std::vector<std::size_t> owners;  ///< each edit's parsed
  };
  const auto found = std::make_shared<Found>(Found{parse_programs(input.trace), {}, {}});
  Proposal proposal{.grouping = grouping};
  for (std::size_t owner = 0; owner < found->programs.size(); ++owner) {
    generate(found->programs[owner], found->edits);
    found->owners.resize(found->edits.size(), owner);
  }
  proposal.count = found->edits.size();
  for (std::size_t i = 0; i < proposal.count; ++i)
    proposal.keys.push_back(key_of(found->programs[found->owners[i]].tree, found->edits[i].splices));
  proposal.apply = [found](Draft& draft, std::span<const std::size_t> chosen) {
    std::map<std::size_t, std::vector<source::Splice>> splices;
    for (const std::size_t number : chosen) {
      const SourceEdit& edit = found->edits[number];
      auto& list = splices[found->owners[number]];
      list.insert(list.end(), edit.splices.begin(), edit.splices.end());
      if (edit.calls) edit.calls(draft);
    }
    for (auto& [owner, list] : splices)
      replace_source(draft, found->programs[owner].program,
                     source::render(found->programs[owner].tree, std::move(list)));
  };
  return proposal;
}

bool is_anonymous(std::string_view name) {
  return name.size() > 1 && (name[0] == 'f' || name[0] == 'v') &&
         name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

void replace_source(Draft& draft, const SourceProgram& program, std::string_view text) {
  Call& creation = draft.edit(program.created);
  if (Origin origin = read_origin(creation.find(Role::binary_origin), draft.store()); !origin.empty()) {
    origin.back().source = text;
    return creation.replace(Role::binary_origin, to_value(origin, draft.store()));
  }
  set_source(creation, text, draft.store());
}

void forget_headers(Draft& draft, const SourceProgram& program) {
  Origin origin = read_origin(draft.edit(program.created).find(Role::binary_origin), draft.store());
  if (origin.empty()) return draft.edit(*program.built).replace(Role::includes, Null{});
  origin.back().includes = {};
  draft.edit(program.created).replace(Role::binary_origin, to_value(origin, draft.store()));
}

}  // namespace clrepro

// The passes over a module that is PTX. An instruction goes together with all that would then read an
// undefined register, since the assembler takes such a read, and it makes an illegal address of its own.
#include "source/ptx.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "format/cuda/image.h"
#include "minimizer/pass.h"
#include "model/state/state.h"
#include "source/words.h"

namespace clrepro::passes {
namespace {

namespace ptx = source::ptx;
using ptx::Statement;

struct PtxModule {
  std::size_t position = 0;
  std::string text;
  std::vector<ptx::Item> items;
  std::set<std::string> needed;  ///< the names that the trace asks it for

  std::string_view spell(ptx::Span span) const {
    return std::string_view(text).substr(span.begin, span.end - span.begin);
  }
};

/// Statements of one function that go, or that become `replacement`.
struct PtxEdit {
  std::size_t item = 0;
  std::vector<std::size_t> statements;
  std::string replacement = {};
};

std::vector<PtxModule> ptx_modules(const Trace& trace) {
  std::map<ObjectId, PtxModule> modules;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (const auto owner = modules.find(call.find(Role::program).id()); owner != modules.end())
      owner->second.needed.emplace(call.find(Role::name).text());
    const auto images = call.find(Role::binary).items();
    if (images.empty() || !call.find(Role::binary_origin).is<Null>()) return;
    std::string text = trace.store->read(images.front());
    if (cuda::file_ending(text) != "ptx") return;
    text.erase(std::min(text.find('\0'), text.size()));
    modules[call.result.id()] = {position, text, ptx::parse(text)};
  });
  std::vector<PtxModule> all;
  all.reserve(modules.size());
  for (auto& [id, module] : modules) all.push_back(std::move(module));
  return all;
}

/// The function without the labels and declarations that nothing uses, and without its line marks.
std::string function_text(const PtxModule& module, const ptx::Item& function,
                          const std::set<std::size_t>& dropped,
                          const std::map<std::size_t, std::string>& replaced) {
  std::set<std::string> used;
  for (std::size_t at = 0; at < function.body.size(); ++at) {
    const Statement& statement = function.body[at];
    if (statement.kind != Statement::Kind::instruction || dropped.contains(at)) continue;
    for (const auto* names : {&statement.writes, &statement.reads})
      for (const std::string& name : *names)
        used.insert({name, name.substr(0, name.find_last_not_of("0123456789") + 1) + "<"});
  }
  const bool has_jump_table = module.spell(function.span).find(".branchtargets") != std::string_view::npos;
  std::string text(module.spell({function.span.begin, function.body.front().span.begin}));
  for (std::size_t at = 0; at < function.body.size(); ++at) {
    const Statement& statement = function.body[at];
    const bool names =
        statement.kind == Statement::Kind::label || statement.kind == Statement::Kind::declaration;
    if (dropped.contains(at) || statement.kind == Statement::Kind::line_mark ||
        (names && !has_jump_table &&
         std::ranges::none_of(statement.writes, [&](const auto& name) { return used.contains(name); })))
      continue;
    const bool is_inside =
        at > 0 && at + 1 < function.body.size() && statement.kind != Statement::Kind::label;
    text.append(is_inside ? "\t" : "")
        .append(replaced.contains(at) ? replaced.at(at) : module.spell(statement.span)) += '\n';
  }
  return text;
}

/// Whatever the trace's kernels and variables do not reach is left out, and so is the data for debuggers.
std::string module_text(const PtxModule& module, const std::vector<const PtxEdit*>& edits) {
  std::set<std::string> reached = module.needed;
  const auto stays = [&](const ptx::Item& item) {
    return item.kind == ptx::Item::Kind::other || module.needed.empty() || reached.contains(item.name);
  };
  for (std::size_t count = 0; std::exchange(count, reached.size()) != reached.size();)
    for (const ptx::Item& item : module.items)
      if (stays(item)) reached.insert(item.mentions.begin(), item.mentions.end());
  std::string text;
  for (std::size_t number = 0; number < module.items.size(); ++number) {
    const ptx::Item& item = module.items[number];
    if (!stays(item) || item.kind == ptx::Item::Kind::debug_data) continue;
    std::set<std::size_t> dropped;
    std::map<std::size_t, std::string> replaced;
    for (const PtxEdit* edit : edits)
      for (const std::size_t at : edit->item == number ? edit->statements : std::vector<std::size_t>())
        if (edit->replacement.empty())
          dropped.insert(at);
        else
          replaced[at] = edit->replacement;
    if (item.body.empty())
      text.append(module.spell(item.span)) += '\n';
    else
      text += function_text(module, item, with_dependents(item, std::move(dropped)), replaced);
  }
  return text + '\0';
}

/// `generate` proposes for one item, given its number.
Proposal edit_ptx(const PassInput& input,
                  const std::function<void(const ptx::Item&, std::size_t, std::vector<PtxEdit>&)>& generate) {
  struct Found {
    std::vector<PtxModule> modules;
    std::vector<PtxEdit> edits;
    std::vector<std::size_t> owners;
  };
  const auto found = std::make_shared<Found>(Found{ptx_modules(input.trace), {}, {}});
  for (std::size_t owner = 0; owner < found->modules.size(); ++owner) {
    const std::vector<ptx::Item>& items = found->modules[owner].items;
    for (std::size_t number = 0; number < items.size(); ++number)
      generate(items[number], number, found->edits);
    found->owners.resize(found->edits.size(), owner);
  }
  Proposal proposal{.count = found->edits.size()};
  for (std::size_t i = 0; i < proposal.count; ++i) {
    const PtxModule& module = found->modules[found->owners[i]];
    std::string& key = proposal.keys.emplace_back();
    for (const std::size_t at : found->edits[i].statements)
      key += module.spell(module.items[found->edits[i].item].body[at].span);
  }
  proposal.apply = [found](Draft& draft, std::span<const std::size_t> chosen) {
    std::map<std::size_t, std::vector<const PtxEdit*>> by_module;
    for (const std::size_t number : chosen) by_module[found->owners[number]].push_back(&found->edits[number]);
    for (const auto& [owner, edits] : by_module)
      draft.edit(found->modules[owner].position)
          .replace(Role::binary, List{draft.store().put(module_text(found->modules[owner], edits))});
  };
  return proposal;
}

}  // namespace

Proposal ptx_functions(const PassInput& input) {
  return edit_ptx(input, [](const ptx::Item&, std::size_t number, std::vector<PtxEdit>& edits) {
    if (number == 0) edits.emplace_back();
  });
}

Proposal ptx_blocks(const PassInput& input) {
  return edit_ptx(input, [](const ptx::Item& function, std::size_t number, std::vector<PtxEdit>& edits) {
    for (std::vector<std::size_t>& block : blocks_of(function)) edits.push_back({number, std::move(block)});
  });
}

Proposal ptx_instructions(const PassInput& input) {
  return edit_ptx(input, [](const ptx::Item& function, std::size_t number, std::vector<PtxEdit>& edits) {
    for (const std::vector<std::size_t>& block : blocks_of(function))
      for (const std::size_t at : block) edits.push_back({number, {at}});
  });
}

// A result that becomes zero frees the instructions that computed it.
Proposal ptx_constants(const PassInput& input) {
  return edit_ptx(input, [](const ptx::Item& function, std::size_t number, std::vector<PtxEdit>& edits) {
    for (std::size_t at = 0; at < function.body.size(); ++at) {
      const Statement& statement = function.body[at];
      const auto is_register = [&](const std::string& name) { return function.type_of(name) != nullptr; };
      if (statement.kind != Statement::Kind::instruction || statement.writes.size() != 1 ||
          std::ranges::none_of(statement.reads, is_register) || !is_register(statement.writes[0]))
        continue;
      const std::string& type = *function.type_of(statement.writes[0]);
      if (type.size() == 4 && source::one_of(type.substr(2), "16 32 64"))
        edits.push_back({number, {at}, fmt::format("mov.b{} {}, 0;", type.substr(2), statement.writes[0])});
    }
  });
}

}  // namespace clrepro::passes

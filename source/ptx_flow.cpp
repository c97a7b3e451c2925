// The part of ptx.h that follows the ways through a function.
#include <algorithm>
#include <utility>

#include "source/ptx.h"
#include "source/words.h"

namespace clrepro::source::ptx {
namespace {

bool leaves_block(const Statement& statement) { return one_of(statement.opcode, "bra brx ret exit trap"); }

/// Finds for each label the registers that are written on every way there.
class Definitions {
 public:
  Definitions(const Item& function, const std::set<std::size_t>& dropped)
      : function_(function), dropped_(dropped) {
    for (std::size_t at = 0; at < function.body.size(); ++at) {
      const Statement& statement = function.body[at];
      if (statement.kind == Statement::Kind::label) labels_[statement.writes[0]] = at;
      if (statement.kind != Statement::Kind::instruction) continue;
      for (const auto* names : {&statement.writes, &statement.reads})
        for (const std::string& name : *names)
          if (function.type_of(name)) numbers_.try_emplace(name, numbers_.size());
    }
  }

  std::set<std::size_t> undefined_reads() {
    for (reach(0, Written(numbers_.size())); !open_.empty();) walk(open_.extract(open_.begin()).value());
    return undefined_;
  }

 private:
  using Written = std::vector<bool>;

  void reach(std::size_t position, const Written& written) {
    auto [known, changed] = at_start_.try_emplace(position, written);
    for (std::size_t i = 0; i < written.size(); ++i)
      if (known->second[i] && !written[i]) {
        known->second[i] = false;
        changed = true;
      }
    if (changed) open_.insert(position);
  }

  void walk(std::size_t start) {
    Written written = at_start_.at(start);
    for (std::size_t at = start; at < function_.body.size(); ++at) {
      const Statement& statement = function_.body[at];
      if (statement.kind == Statement::Kind::label && at != start) return reach(at, written);
      if (statement.kind != Statement::Kind::instruction || dropped_.contains(at)) continue;
      for (const std::string& name : statement.reads) {
        if (numbers_.contains(name) && !written[numbers_.at(name)]) undefined_.insert(at);
        if (statement.opcode == "bra" && labels_.contains(name)) reach(labels_.at(name), written);
      }
      if (statement.opcode == "brx")
        for (const auto& [name, position] : labels_) reach(position, written);
      if (statement.guarded) continue;
      if (leaves_block(statement)) return;
      for (const std::string& name : statement.writes)
        if (numbers_.contains(name)) written[numbers_.at(name)] = true;
    }
  }

  const Item& function_;
  const std::set<std::size_t>& dropped_;
  std::map<std::string_view, std::size_t> numbers_;  ///< of the registers
  std::map<std::string_view, std::size_t> labels_;
  std::map<std::size_t, Written> at_start_;
  std::set<std::size_t> open_;
  std::set<std::size_t> undefined_;
};

}  // namespace

std::set<std::size_t> undefined_reads(const Item& function, const std::set<std::size_t>& dropped) {
  return Definitions(function, dropped).undefined_reads();
}

std::set<std::size_t> with_dependents(const Item& function, std::set<std::size_t> dropped) {
  // Compilers write and read a register under one guard, which looks undefined here. Such a read stays for as
  // long as all that wrote its registers does.
  const std::set<std::size_t> doubtful = undefined_reads(function);
  for (std::size_t count = 0; std::exchange(count, dropped.size()) != dropped.size();) {
    std::set<std::string_view> lost;
    for (const std::size_t at : dropped)
      lost.insert(function.body[at].writes.begin(), function.body[at].writes.end());
    for (const std::size_t at : undefined_reads(function, dropped))
      if (!doubtful.contains(at) ||
          std::ranges::any_of(function.body[at].reads, [&](const auto& name) { return lost.contains(name); }))
        dropped.insert(at);
  }
  return dropped;
}

std::vector<std::vector<std::size_t>> blocks_of(const Item& function) {
  std::vector<std::vector<std::size_t>> blocks(1);
  for (std::size_t at = 0; at < function.body.size(); ++at) {
    const Statement& statement = function.body[at];
    if (statement.kind == Statement::Kind::instruction) blocks.back().push_back(at);
    if (statement.kind == Statement::Kind::label || leaves_block(statement)) blocks.emplace_back();
  }
  std::erase_if(blocks, [](const auto& block) { return block.empty(); });
  return blocks;
}

}  // namespace clrepro::source::ptx

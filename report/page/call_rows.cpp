#include "report/page/call_rows.h"

#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/inspect/inspect_text.h"
#include "model/memory/memory_types.h"
#include "model/state/step_printer.h"

namespace clrepro {
namespace {

/// Of a longer trace the page lists the first few steps, which make most objects, and the last ones.
constexpr std::size_t first_rows = 5'000;
constexpr std::size_t most_row_bytes = 48 << 20;
constexpr std::size_t longest_row = 2'000;

/// How the timeline draws a call.
int mark_of(const Call& call) {
  const Function& row = call.row();
  if (row.trait == Trait::launch) return 1;
  if (row.trait == Trait::command) return 2;
  return row.is_command() || row.trait == Trait::wait ? 3 : 0;
}

/// Must see all steps, in order.
class RowWriter {
 public:
  explicit RowWriter(const Trace& trace)
      : types_(*trace.store), printer_(trace.metadata, &types_), sites_(trace.metadata.call_sites.size()) {
    types_.learn(trace);
  }

  /// Empty for a step that is not listed.
  std::string row_of(const Step& step) {
    printer_.see(step);
    const std::size_t position = position_++;
    if (std::holds_alternative<Readback>(step) || std::holds_alternative<CallEnd>(step)) return "";
    const auto* call = std::get_if<Call>(&step);
    Json row = {number_, static_cast<std::uint64_t>(thread_of(step)),
                static_cast<std::uint64_t>(call ? first_id(call->find(Role::queue)) : ObjectId{}),
                call ? mark_of(*call) : -1, printer_.line(step).substr(0, longest_row)};
    if (!call) return embedded_json(row);
    if (call->meaning() == Meaning::set_argument) settings_[position] = {number_, value_set_by(*call)};
    if (Json more = more_of(*call); !more.empty()) row.push_back(std::move(more));
    ++number_;
    return embedded_json(row);
  }

  std::vector<std::string> declarations() const {
    std::vector<std::string> texts(indices_.size());
    for (const auto& [text, index] : indices_) texts[index] = text;
    return texts;
  }

 private:
  struct ArgumentSetting {
    std::uint64_t call = 0;
    std::string value;
  };

  const State& state() const { return printer_.state(); }

  std::string value_set_by(const Call& call) {
    const std::size_t position = *call.row().find(Role::value);
    const std::string numbers = types_.values_text(state(), call, position);
    return numbers.empty() ? printer_.value_text(call.args[position], call.row().params[position]) : numbers;
  }

  Json more_of(const Call& call) {
    Json more = Json::object();
    if (call.failed()) more["error"] = true;
    if (call.site != 0 && call.site <= sites_) more["caller"] = call.site - 1;
    if (!call.row().is_command()) return more;
    std::set<std::string> used;
    for (const MemoryUse& use : state().uses(call))
      for (const Memory* memory = state().memory(use.object);
           ObjectId id : {use.object, memory ? memory->root : ObjectId{}})
        if (memory && state().object(id) && (id != use.object || use.way != MemoryUse::Way::parameter))
          used.insert(object_name(state(), id));
    if (!used.empty()) more["uses"] = used;
    if (const Kernel* kernel = state().kernel_of(call)) more["arguments"] = arguments_json(*kernel);
    return more;
  }

  /// Each is [index, declaration, value, the call that set it].
  Json arguments_json(const Kernel& kernel) {
    const KernelSources::Definition* definition = types_.sources().find(state(), kernel);
    Json arguments = Json::array();
    for (const auto& [index, argument] : kernel.arguments) {
      Inspected declared{{.index = index}};
      if (definition && index < definition->parameters.size()) {
        declared.name = definition->parameters[index].name;
        declared.type = definition->parameters[index].type;
      }
      const ArgumentSetting& setting = settings_[argument.set_at];
      arguments.push_back({index,
                           indices_.try_emplace(declaration_of(declared), indices_.size()).first->second,
                           setting.value, setting.call});
    }
    return arguments;
  }

  MemoryTypes types_;
  StepPrinter printer_;
  std::size_t sites_;
  std::size_t position_ = 0;
  std::uint64_t number_ = 0;
  std::map<std::size_t, ArgumentSetting> settings_;  ///< by position
  std::map<std::string, std::size_t> indices_;       ///< of declarations
};

}  // namespace

std::string embedded_json(const Json& json) {
  std::string text;
  for (const char letter : json.dump(-1, ' ', false, Json::error_handler_t::replace))
    letter == '<' ? text.append("\\u003c") : text.append(1, letter);
  return text;
}

PageCalls page_calls(const Trace& trace) {
  std::string rows;
  std::deque<std::string> later;
  std::size_t count = 0;
  std::size_t later_bytes = 0;
  RowWriter writer(trace);
  for (const auto& step : trace.steps) {
    std::string row = writer.row_of(*step);
    if (row.empty()) continue;
    if (count++ < first_rows) {
      rows += (rows.empty() ? "" : ",\n") + row;
      continue;
    }
    for (later_bytes += later.emplace_back(std::move(row)).size(); later_bytes > most_row_bytes;
         later.pop_front())
      later_bytes -= later.front().size();
  }
  for (const std::string& row : later) rows += ",\n" + row;
  return {"[" + rows + "]", writer.declarations()};
}

}  // namespace clrepro

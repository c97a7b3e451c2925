#include "analysis/diff/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <nlohmann/json.hpp>
#include <set>

#include "analysis/diff/alignment.h"
#include "format/text.h"
#include "model/api.h"
#include "model/editing/dependencies.h"
#include "model/programs/build_steps.h"
#include "model/programs/options.h"
#include "model/state/step_printer.h"

namespace clrepro {
namespace {

/// A call, with what the host wrote just before it.
struct DiffItem {
  const Call* call = nullptr;
  std::vector<const HostWrite*> writes;
};

/// Each pointer among the launch's own arguments becomes its allocation's number and the offset. Other words
/// that look like addresses, as the padding of structs does, become zero.
Call with_relative_pointers(const State& state, Call launch,
                            const std::map<ObjectId, std::uint64_t>& numbers) {
  constexpr int offset_bits = 40;
  List arguments;
  for (const Value& argument : launch.find(Role::arguments).items()) {
    std::string bytes(argument.text());
    for (std::uint64_t at = 0, value = 0; at + sizeof value <= bytes.size(); at += sizeof value) {
      std::memcpy(&value, &bytes[at], sizeof value);
      if (const auto pointer = state.addresses().find(value);
          pointer && numbers.contains(pointer->allocation))
        value = (numbers.at(pointer->allocation) + 1) << offset_bits | pointer->offset;
      else if (value >> 46 == 1)
        value = 0;
      std::memcpy(&bytes[at], &value, sizeof value);
    }
    arguments.emplace_back(std::move(bytes));
  }
  launch.replace(Role::arguments, std::move(arguments));
  return launch;
}

/// A trace as one sequence of calls for each thread, and one for all callbacks, since their interleaving is
/// chance.
struct DiffSide {
  explicit DiffSide(const Trace& whole) : trace(whole), printer(whole.metadata) {
    std::map<ThreadId, std::size_t> lane_of;
    std::map<ThreadId, int> callbacks;
    std::map<ThreadId, std::vector<const HostWrite*>> writes;
    lanes.emplace_back();
    for (const auto& step : trace.steps) {
      printer.see(*step);
      const ThreadId thread = thread_of(*step);
      callbacks[thread] +=
          std::holds_alternative<CallbackBegin>(*step) - std::holds_alternative<CallbackEnd>(*step);
      if (const auto* write = std::get_if<HostWrite>(step.get())) writes[thread].push_back(write);
      if (const auto* read = std::get_if<Readback>(step.get())) reads.emplace(read->call, read);
      const auto* call = std::get_if<Call>(step.get());
      if (call && call->meaning() == Meaning::allocate)
        allocations.emplace(call->result.id(), allocations.size());
      if (!call || (call->row().trait == Trait::query && call->status == 0)) continue;
      const std::size_t lane =
          callbacks[thread] > 0 ? 0 : lane_of.emplace(thread, lanes.size()).first->second;
      if (lane == lanes.size()) lanes.emplace_back();
      if (call->row().has(Role::arguments))
        call = &without_addresses.emplace_back(with_relative_pointers(printer.state(), *call, allocations));
      lanes[lane].push_back({call, std::exchange(writes[thread], {})});
    }
  }

  /// As in "clSetKernelArg `blur`, argument 2". Calls with equal titles are paired.
  std::string title(const Call& call) const {
    const std::string_view kernel = printer.state().kernel_name(call);
    return fmt::format("{}{}{}", call.row().name, kernel.empty() ? "" : " `" + printable(kernel) + "`",
                       call.meaning() == Meaning::set_argument
                           ? fmt::format(", argument {}", call.find(Role::index).number())
                           : "");
  }

  std::vector<std::uint64_t> keys(std::size_t lane) const {
    std::vector<std::uint64_t> keys;
    for (const DiffItem& item : lanes[lane]) keys.push_back(std::hash<std::string>()(title(*item.call)));
    return keys;
  }

  const Trace& trace;
  StepPrinter printer;
  std::vector<std::vector<DiffItem>> lanes;
  std::unordered_map<std::uint64_t, const Readback*> reads;
  std::map<ObjectId, std::uint64_t> allocations;  ///< numbered in their order
  std::deque<Call> without_addresses;
};

std::string line_at(std::string_view text, std::size_t offset) {
  if (offset >= text.size()) return "the end of the text";
  const std::size_t line = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  const std::size_t begin = std::max(line, offset - std::min<std::size_t>(offset, 80));
  return printable(text.substr(begin, std::min<std::size_t>(text.find('\n', begin) - begin, 160)));
}

/// The piece of data that holds `offset`, which is a multiple of the chunk size; nothing if only its hash was
/// kept.
std::optional<std::string> piece_at(const Value& data, std::uint64_t offset, const ChunkStore& store) {
  const auto* blob = data.get<Blob>();
  if (!blob) return std::string(data.text().substr(offset));
  const ChunkId& id = blob->chunks[offset / chunk_size];
  return store.has(id) ? std::optional(store.chunk(id)) : std::nullopt;
}

std::string word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word, std::min(offset, bytes.size()));
  return fmt::format("{:#010x}", word);
}

class Differ {
 public:
  Differ(const Trace& first, const Trace& second) : first_(first), second_(second) {}

  TraceDiff run(std::size_t most) {
    most_ = most;
    const std::size_t lanes = std::max(first_.lanes.size(), second_.lanes.size());
    first_.lanes.resize(lanes);
    second_.lanes.resize(lanes);
    for (std::size_t lane = 0; lane < lanes; ++lane) pair_up(lane);
    for (const auto& [first, second] : pairs_) compare(*first, *second);
    keep_earliest();
    return std::move(result_);
  }

 private:
  void keep_earliest() {
    std::ranges::stable_sort(result_.differences, {}, [](const Difference& difference) {
      return difference.first_call.value_or(difference.second_call.value_or(0));
    });
    result_.differences.resize(std::min(result_.differences.size(), most_));
  }

  void note(DifferenceKind kind, const std::string& part, std::string first, std::string second) {
    const std::string title = one_ ? first_.title(*one_) : second_.title(*other_);
    const auto number = [](const Call* call) { return call ? std::optional(call->index) : std::nullopt; };
    if (++result_.count % 4096 == 0) keep_earliest();
    result_.differences.push_back({kind, part.empty() ? title : title + ", " + part, std::move(first),
                                   std::move(second), number(one_), number(other_)});
  }

  static std::string unpaired_text(const DiffSide& side, std::span<const DiffItem> rest, std::size_t count) {
    if (count == 0) return rest.empty() ? "no more calls" : "goes on with " + side.title(*rest.front().call);
    return side.printer.line(*rest.front().call) +
           (count > 1 ? fmt::format(" and {} more", with_commas(count - 1)) : "");
  }

  void pair_up(std::size_t lane) {
    std::span<const DiffItem> first = first_.lanes[lane];
    std::span<const DiffItem> second = second_.lanes[lane];
    for (const Stretch& stretch : align(first_.keys(lane), second_.keys(lane))) {
      if (stretch.only_first + stretch.only_second > 0) {
        one_ = first.empty() ? nullptr : first.front().call;
        other_ = second.empty() ? nullptr : second.front().call;
        note(DifferenceKind::call, "", unpaired_text(first_, first, stretch.only_first),
             unpaired_text(second_, second, stretch.only_second));
        if (stretch.only_first == 0) result_.differences.back().where = second_.title(*other_);
      }
      first = first.subspan(stretch.only_first);
      second = second.subspan(stretch.only_second);
      for (std::size_t i = 0; i < stretch.common; ++i) {
        pairs_.emplace_back(&first[i], &second[i]);
        const auto made = made_by(*first[i].call);
        const auto also_made = made_by(*second[i].call);
        for (std::size_t k = 0; k < std::min(made.size(), also_made.size()); ++k)
          twins_[made[k]] = also_made[k];
      }
      first = first.subspan(stretch.common);
      second = second.subspan(stretch.common);
    }
  }

  bool alike(const Value& first, const Value& second) const {
    if (first.index() != second.index()) return false;
    if (first.is<Handle>()) {
      const auto twin = twins_.find(first.id());
      return twin == twins_.end() || twin->second == second.id();
    }
    if (const auto* host = first.get<Host>()) return (*host)->extent == (*second.get<Host>())->extent;
    if (first.is<List>())
      return std::ranges::equal(first.items(), second.items(), [&](auto& a, auto& b) { return alike(a, b); });
    return first.is<Invalid>() || first.is<Callback>() || first == second;
  }

  void compare_text(const std::string& name, std::string_view first, std::string_view second) {
    if (first == second) return;
    const auto offset = std::ranges::mismatch(first, second).in1 - first.begin();
    note(DifferenceKind::source,
         fmt::format("{}line {}", name, std::count(first.begin(), first.begin() + offset, '\n') + 1),
         line_at(first, offset), line_at(second, offset));
  }

  void compare_headers(const Value& first, const Value& second) {
    if (first == second) return;
    auto others = read_includes(second, *second_.trace.store).headers;
    for (const auto& [name, text] : read_includes(first, *first_.trace.store).headers) {
      const auto other = others.extract(name);
      if (other)
        compare_text(printable(name) + " ", text, other.mapped());
      else
        note(DifferenceKind::source, "headers", printable(name), "no such header");
    }
    for (const auto& [name, text] : others)
      note(DifferenceKind::source, "headers", "no such header", printable(name));
  }

  void compare_options(std::string_view first, std::string_view second) {
    // The folders on the include path do not matter, since the headers are compared.
    const auto words_of = [](std::string_view options) {
      std::vector<std::string> words = split_options(options);
      std::erase_if(words, [](const std::string& word) { return word.starts_with("-I"); });
      return words;
    };
    const auto only_in = [](std::vector<std::string> words, const std::vector<std::string>& others) {
      const std::set<std::string> known(others.begin(), others.end());
      std::erase_if(words, [&](const std::string& word) { return known.contains(word); });
      return words.empty() ? "no other option" : printable(fmt::to_string(fmt::join(words, " ")));
    };
    const auto words = words_of(first);
    const auto others = words_of(second);
    if (words == others) return;
    const std::string text = only_in(words, others);
    const std::string other_text = only_in(others, words);
    const bool reordered = text == other_text;
    note(DifferenceKind::option, "", reordered ? printable(first) : text,
         reordered ? printable(second) : other_text);
  }

  void compare_data(DifferenceKind kind, const std::string& name, const Value& first, const Value& second) {
    if (first == second || first.is<Null>() || second.is<Null>()) return;
    if (first.data_size() != second.data_size() || first.index() != second.index())
      return note(kind, name, with_commas(first.data_size()) + " bytes",
                  with_commas(second.data_size()) + " bytes");
    std::uint64_t offset = 0;
    if (const auto* blob = first.get<Blob>())
      offset = (std::ranges::mismatch(blob->chunks, second.get<Blob>()->chunks).in1 - blob->chunks.begin()) *
               chunk_size;
    const auto piece = piece_at(first, offset, *first_.trace.store);
    const auto other = piece_at(second, offset, *second_.trace.store);
    if (!piece || !other)
      return note(kind, fmt::format("{}, in the 64 KiB from byte {}", name, with_commas(offset)), "one hash",
                  "another");
    const std::size_t at = (std::ranges::mismatch(*piece, *other).in1 - piece->begin()) / 4 * 4;
    note(kind, fmt::format("{}, at byte {}", name, with_commas(offset + at)), word_at(*piece, at),
         word_at(*other, at));
  }

  void compare_argument(const Param& param, const Value& first, const Value& second) {
    const std::string name(param.name);
    const bool is_output = param.kind == Kind::out || param.kind == Kind::status_out ||
                           param.kind == Kind::makes || param.kind == Kind::makes_many ||
                           param.kind == Kind::user_data;
    if (is_output || param.kind == Kind::lengths || param.kind == Kind::attached ||
        param.role == Role::source_count)
      return;
    if (param.role == Role::options) return compare_options(first.text(), second.text());
    if (param.role == Role::source)
      return compare_text("", joined_source(first, *first_.trace.store),
                          joined_source(second, *second_.trace.store));
    const bool both_data = first.data_size() > 8 && second.data_size() > 8 && param.kind != Kind::text;
    if (both_data) return compare_data(DifferenceKind::argument, name, first, second);
    if (!alike(first, second))
      note(DifferenceKind::argument, name, first_.printer.value_text(first, param),
           second_.printer.value_text(second, param));
    else if (first.is<Host>())
      compare_data(DifferenceKind::data, name, (*first.get<Host>())->contents,
                   (*second.get<Host>())->contents);
  }

  void compare(const DiffItem& first, const DiffItem& second) {
    one_ = first.call;
    other_ = second.call;
    const auto written = [](const DiffItem& item, std::size_t i) {
      return i < item.writes.size() ? item.writes[i]->range->contents : Value(Bytes());
    };
    for (std::size_t i = 0; i < std::max(first.writes.size(), second.writes.size()); ++i)
      compare_data(DifferenceKind::data, "what the host wrote before it", written(first, i),
                   written(second, i));
    // A launch's tensors come last, and only describe its pointers.
    for (std::size_t i = 0; i < std::min(one_->args.size(), other_->args.size()); ++i)
      if (one_->row().params[i].role != Role::tensors)
        compare_argument(one_->row().params[i], one_->args[i], other_->args[i]);
    compare_headers(one_->find(Role::includes), other_->find(Role::includes));

    const auto status_of = [](const Call& call) {
      return call.status ? status_name(call) : "never returned";
    };
    if (one_->status != other_->status)
      note(DifferenceKind::status, "", status_of(*one_), status_of(*other_));
    const auto read = first_.reads.find(one_->index);
    const auto other_read = second_.reads.find(other_->index);
    // A map for writing shows whatever was there.
    const bool wanted = one_->meaning() != Meaning::map || details_of(*one_).reads;
    if (wanted && read != first_.reads.end() && other_read != second_.reads.end())
      compare_data(DifferenceKind::result, "what it read", read->second->range->contents,
                   other_read->second->range->contents);
  }

  DiffSide first_;
  DiffSide second_;
  std::size_t most_ = 0;
  std::vector<std::pair<const DiffItem*, const DiffItem*>> pairs_;
  std::unordered_map<ObjectId, ObjectId> twins_;  ///< objects that paired calls made
  const Call* one_ = nullptr;                     ///< the calls at hand
  const Call* other_ = nullptr;
  TraceDiff result_;
};

std::vector<Difference> differing_settings(const Metadata& first, const Metadata& second) {
  std::vector<Difference> found;
  if (first.device() && second.device() && !same_driver(*first.device(), *second.device()))
    found.push_back({DifferenceKind::device, "", to_string(*first.device()), to_string(*second.device())});
  std::map<std::string, std::array<std::optional<std::string>, 2>> variables;
  for (const auto& [name, value] : first.application.environment) variables[name][0] = printable(value);
  for (const auto& [name, value] : second.application.environment) variables[name][1] = printable(value);
  for (const auto& [name, values] : variables)
    if (values[0] != values[1])
      found.push_back({DifferenceKind::environment, printable(name), values[0].value_or("not set"),
                       values[1].value_or("not set")});
  return found;
}

}  // namespace

TraceDiff diff(const Trace& first, const Trace& second, std::size_t most) {
  TraceDiff result = Differ(first, second).run(most);
  result.settings = differing_settings(first.metadata, second.metadata);
  return result;
}

std::string_view name_of(DifferenceKind kind) {
  constexpr std::array<std::string_view, 9> names = {"call",   "argument", "option", "source",     "data",
                                                     "status", "result",   "device", "environment"};
  return names.at(static_cast<std::size_t>(kind));
}

void to_json(Json& json, const Difference& difference) {
  const auto number = [](const std::optional<std::uint64_t>& call) { return call ? Json(*call) : Json(); };
  json = {{"kind", name_of(difference.kind)},
          {"where", difference.where},
          {"first", difference.first},
          {"second", difference.second},
          {"first_call", number(difference.first_call)},
          {"second_call", number(difference.second_call)}};
}

}  // namespace clrepro

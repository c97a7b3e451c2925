#include "minimizer/privacy.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/paths.h"
#include "format/text.h"
#include "minimizer/shrinking.h"
#include "minimizer/sources.h"
#include "model/api.h"
#include "model/editing/dependencies.h"
#include "model/programs/options.h"

namespace clrepro {
namespace {

void forget_addresses(Value& value) {
  if (const auto* host = value.get<Host>()) {
    HostRange range = **host;
    // A replay keeps a pointer's alignment, and finds pointers inside shared memory by their addresses.
    range.address %= 4096;
    value = Host(std::move(range));
  }
  if (auto* list = value.get<List>())
    for (Value& item : *list) forget_addresses(item);
}

std::string without_include_folders(std::string_view options) {
  std::vector<std::string> words = split_options(options);
  const auto names_folder = [](const std::string& word) { return include_folder(word).has_value(); };
  if (std::ranges::none_of(words, names_folder)) return std::string(options);
  // A replay adds a plain -I by itself. Any other spelling stays, since drivers have bugs in reading them.
  const bool all_plain = std::ranges::all_of(words, [&](const std::string& word) {
    return !names_folder(word) || (word.starts_with("-I") && word.find_first_of("\"'") == word.npos);
  });
  if (all_plain) std::erase_if(words, names_folder);
  for (std::string& word : words)
    if (names_folder(word)) word = replayed_options(word, {}, "include").text;
  return fmt::format("{}", fmt::join(words, " "));
}

/// Redirects hold the paths by which the application named its headers, so they are carried out.
Includes without_redirects(const Includes& includes) {
  Includes plain{.found_by_options = includes.found_by_options};
  for (const auto& [name, text] : includes.headers)
    plain.headers[name] = apply_redirects(text, name, includes);
  return plain;
}

void forget_build_folders(Call& build, ChunkStore& store, Includes& reached) {
  if (const Value& options = build.find(Role::options); options.is<Bytes>())
    build.replace(Role::options, without_include_folders(options.text()));
  const Includes includes = read_includes(build.find(Role::includes), store);
  if (!includes.redirects.empty())
    build.replace(Role::includes, to_value(without_redirects(includes), store));
  reached.redirects.insert(includes.redirects.begin(), includes.redirects.end());
}

void forget_source_folders(Call& creation, ChunkStore& store, const Includes& reached) {
  Origin origin = read_origin(creation.find(Role::binary_origin), store);
  for (BuildStep& step : origin) {
    step.source = apply_redirects(step.source, "", step.includes);
    step.options = without_include_folders(step.options);
    step.includes = without_redirects(step.includes);
  }
  creation.replace(Role::binary_origin, to_value(origin, store));
  const std::string source = joined_source(creation.find(Role::source), store);
  if (const std::string plain = apply_redirects(source, "", reached); plain != source)
    set_source(creation, plain, store);
}

struct Remains {
  source::Dialect dialect;
  std::set<std::string> names, strings, numbers, directives, options, headers, arguments;
  std::uint64_t tokens = 0, comment_bytes = 0, data_bytes = 0, binary_bytes = 0;

  void read_source(std::string_view text) {
    const source::Tree tree(text, dialect);
    tokens += tree.text.words.size();
    const auto count_comments = [&](const std::string& space) {
      comment_bytes += std::ranges::count_if(space, [](unsigned char c) { return c > ' '; });
    };
    count_comments(tree.text.tail);
    for (const source::Word& word : tree.text.words) {
      count_comments(word.space);
      if (word.kind == source::WordKind::name && !is_anonymous(word.text) && !source::is_keyword(word.text) &&
          !source::is_type_word(word.text, dialect))
        names.insert(word.text);
      if (word.kind == source::WordKind::literal) strings.insert(word.text);
      if (word.kind == source::WordKind::number) numbers.insert(word.text);
      if (word.kind == source::WordKind::directive) directives.insert(word.text);
    }
  }

  void read_call(const Call& call, const ChunkStore& store) {
    for (std::string& option : split_options(call.find(Role::options).text()))
      options.insert(std::move(option));
    for (const auto& [name, text] : read_includes(call.find(Role::includes), store).headers) {
      headers.insert(name);
      read_source(text);
    }
    read_source(joined_source(call.find(Role::source), store));
    for (const BuildStep& step : read_origin(call.find(Role::binary_origin), store)) {
      read_source(step.source);
      for (std::string& option : split_options(step.options)) options.insert(std::move(option));
      for (const auto& [name, text] : step.includes.headers) {
        headers.insert(name);
        read_source(text);
      }
    }
    for (const Value& argument : call.find(Role::arguments).items())
      if (const auto number = integer_in(argument.text()))
        arguments.insert(std::to_string(*number));
      else
        read_data(argument, store);
    for (const Role role : {Role::binary, Role::intermediate})
      for_each_value(call.find(role), [&](const Value& value) { binary_bytes += value.data_size(); });
    for (const Role role : {Role::name, Role::names})
      for_each_value(call.find(role), [&](const Value& value) {
        if (value.is<Bytes>() && !is_anonymous(value.text())) names.emplace(value.text());
      });
    if (const auto scalar = scalar_argument(call))
      arguments.insert(std::to_string(*scalar));
    else
      read_data(call.find(Role::value), store);
  }

  void read_data(const Value& data, const ChunkStore& store) {
    store.for_each_piece(data, [&](std::uint64_t, std::string_view piece) {
      data_bytes += piece.size() - std::ranges::count(piece, '\0');
    });
  }
};

}  // namespace

void forget_include_folders(Trace& trace) {
  std::map<ObjectId, Includes> reached;
  // From the back, so that a program's builds come before its source.
  for (auto step = trace.steps.rbegin(); step != trace.steps.rend(); ++step) {
    const auto* original = std::get_if<Call>(step->get());
    if (!original || (original->row().trait != Trait::build && original->row().made != ObjectType::program))
      continue;
    Call call = *original;
    if (call.row().trait == Trait::build)
      forget_build_folders(call, *trace.store, reached[call.find(Role::program).id()]);
    else
      forget_source_folders(call, *trace.store, reached[call.result.id()]);
    if (call != *original) *step = std::make_shared<const Step>(std::move(call));
  }
}

void forget_host(Trace& trace) {
  forget_include_folders(trace);
  Metadata& metadata = trace.metadata;
  metadata.system = {};
  metadata.application.name.clear();
  metadata.libraries.clear();
  metadata.gaps.clear();
  metadata.reduction.original_code.clear();
  metadata.call_sites.clear();
  metadata.outcome.caller.reset();
  for (Stack& stack : metadata.outcome.stacks)
    for (Frame& frame : stack.frames) frame.lines.clear();
  for (auto& [name, value] : metadata.application.environment) value = without_include_folders(value);
  for (Device& device : metadata.devices) device.library = last_part(device.library);
  std::erase_if(metadata.devices, [&](const Device& device) {
    return std::ranges::none_of(trace.steps,
                                [&](const auto& step) {
                                  const auto used = used_by(*step);
                                  return std::ranges::count(used, device.device) +
                                             std::ranges::count(used, device.platform) >
                                         0;
                                }) &&
           !device.used;
  });
  const auto shares_memory = [](const auto& step) {
    return std::holds_alternative<Call>(*step) &&
           std::get<Call>(*step).row().made == ObjectType::shared_memory;
  };
  if (std::ranges::any_of(trace.steps, shares_memory)) return;
  for (auto& shared : trace.steps) {
    Step step = *shared;
    if (auto* call = std::get_if<Call>(&step)) {
      for (Value& arg : call->args) forget_addresses(arg);
      forget_addresses(call->result);
    }
    shared = std::make_shared<const Step>(std::move(step));
  }
}

bool has_compiled_programs(const Trace& trace) {
  bool found = false;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    // The minimizer has compiled a module that still has its source from just that source.
    if (!api_of(call).traits.driver_compiles_source && !call.find(Role::binary_origin).is<Null>()) return;
    found = found || !call.find(Role::binary).is<Null>() || !call.find(Role::intermediate).is<Null>();
  });
  return found;
}

std::vector<std::string> list_remains(const Trace& trace) {
  Remains remains{api_of(trace.metadata).traits.dialect};
  for (const auto& step : trace.steps) {
    if (const auto* call = std::get_if<Call>(step.get())) remains.read_call(*call, *trace.store);
    if (const HostRange* input = input_of(*step)) remains.read_data(input->contents, *trace.store);
  }
  std::vector<std::string> lines = {
      fmt::format("the order and sizes of {} calls, and the shape of {} tokens of source",
                  with_commas(count(trace).calls), with_commas(remains.tokens))};
  const auto list = [&](std::string_view what, const std::set<std::string>& items) {
    if (!items.empty()) lines.push_back(printable(fmt::format("{}: {}", what, fmt::join(items, " "))));
  };
  const auto amount = [&](std::string_view what, std::uint64_t bytes) {
    if (bytes > 0) lines.push_back(fmt::format("{}: {}", what, human_size(bytes)));
  };
  list("names, built-in ones included", remains.names);
  list("strings", remains.strings);
  list("numbers", remains.numbers);
  list("directives", remains.directives);
  list("headers", remains.headers);
  list("build options", remains.options);
  list("kernel arguments", remains.arguments);
  amount("comments", remains.comment_bytes);
  amount("data that is not zero", remains.data_bytes);
  amount("compiled programs", remains.binary_bytes);
  if (const Outcome& outcome = trace.metadata.outcome;
      !outcome.signature.text.empty() && outcome.kind() != OutcomeKind::invalid)
    list("the failure's message", {outcome.signature.text});
  std::set<std::string> settings;
  for (const auto& [name, value] : trace.metadata.application.environment)
    settings.insert(name + "=" + value);
  list("driver settings", settings);
  for (const Device& device : trace.metadata.devices)
    if (device.device != ObjectId{}) lines.push_back("the device: " + to_string(device));
  return lines;
}

}  // namespace clrepro

#include "report/ticket/privacy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/paths.h"
#include "base/process.h"
#include "base/system.h"
#include "format/failure.h"
#include "minimizer/privacy.h"
#include "model/programs/build_steps.h"
#include "model/programs/options.h"
#include "model/programs/source_programs.h"
#include "source/words.h"

namespace clrepro {
namespace {

/// Such a name says nothing about anybody, and stands in many texts with another meaning.
std::string if_personal(std::string name) {
  constexpr std::array common = {"root",      "user",    "admin",  "test",   "dev",    "build",
                                 "localhost", "host",    "ubuntu", "debian", "linux",  "nvidia",
                                 "intel",     "amd",     "gpu",    "kernel", "nobody", "runner",
                                 "guest",     "default", "docker", "app",    "device", "opencl"};
  return name.size() < 3 || std::ranges::count(common, name) != 0 ? "" : std::move(name);
}

/// In any letter case. `is_inside` says which letters make it a part of a longer word.
std::size_t find_word(std::string_view text, std::string_view word, std::size_t from = 0,
                      bool (*is_inside)(char) = is_word_letter) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (std::size_t at = from; !word.empty() && at + word.size() <= text.size(); ++at) {
    const std::size_t end = at + word.size();
    if (std::ranges::equal(text.substr(at, word.size()), word, {}, lower, lower) &&
        (at == 0 || !is_inside(text[at - 1]) || !is_inside(word[0])) &&
        (end == text.size() || !is_inside(text[end])))
      return at;
  }
  return text.npos;
}

void replace_word(std::string& text, std::string_view word, std::string_view replacement) {
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = find_word(text, word, copied)) != text.npos; copied = at + word.size()) {
    // As in a message that quotes "max(a, b)".
    const bool is_called = text.compare(at + word.size(), 1, "(") == 0;
    result.append(text, copied, at - copied).append(is_called ? word : replacement);
  }
  text = result.append(text, copied);
}

/// The system's own folder holds drivers, and names nobody.
std::string without_windows_folders(std::string_view path, const std::vector<std::string>& known) {
  std::string plain = as_windows_sees(path.substr(0, path.find_last_not_of("\\/") + 1));
  plain.erase(std::unique(plain.begin(), plain.end(), [](char a, char b) { return a == '/' && b == '/'; }),
              plain.end());
  const std::string_view below_drive = std::string_view(plain).substr(2);
  if (below_drive.starts_with("/windows/") || below_drive.empty()) return std::string(path);
  const bool is_home = below_drive.substr(0, below_drive.rfind('/')) == "/users" ||
                       std::ranges::count(known, plain, as_windows_sees) != 0;
  return is_home ? "..." : fmt::format(".../{}", last_part(path));
}

/// These hold drivers, and name nobody.
bool is_system_library(std::string_view path) {
  constexpr std::array folders = {"/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/"};
  return std::ranges::any_of(folders, [&](const char* folder) { return path.starts_with(folder); }) &&
         path.find("/../") == path.npos;
}

/// The length of the "server:" or "ann@server:" that `text` ends with.
std::size_t server_at_end(std::string_view text) {
  if (!text.ends_with(':')) return 0;
  std::size_t begin = text.size() - 1;
  while (begin > 0 &&
         (is_word_letter(text[begin - 1]) || std::string_view(".-@").find(text[begin - 1]) != text.npos))
    --begin;
  const std::string_view name = text.substr(begin);
  // In a list of folders, or behind a compiler's word, the colon means something else.
  const bool is_server = name.size() > 1 && name[0] != '-' && (begin == 0 || text[begin - 1] != '/') &&
                         !source::one_of(name, "error: warning: note: file:");
  return is_server ? name.size() : 0;
}

std::set<std::string> names_in_source(const Trace& trace) {
  std::set<std::string> names;
  const auto add = [&](std::string_view text) {
    source::scan(text, source::Directives::split, [&](source::WordKind kind, std::string_view word) {
      if (kind == source::WordKind::name) names.emplace(word);
    });
  };
  for (const auto& programs : {source_programs(trace), origin_programs(trace)})
    for (const SourceProgram& program : programs) {
      add(program.source);
      for (const auto& [name, text] : program.includes.headers) add(text);
    }
  return names;
}

/// Puts an edited copy in place of each step for which `edit` returns true.
template <class Type, class Edit>
void edit_steps(Trace& trace, Edit edit) {
  for (auto& step : trace.steps)
    if (const auto* original = std::get_if<Type>(step.get()))
      if (Type copy = *original; edit(copy) && copy != *original)
        step = std::make_shared<const Step>(std::move(copy));
}

Includes redact_includes(Includes includes, const Identity& identity) {
  for (auto& [name, text] : includes.headers) text = identity.redact_source(text);
  return includes;
}

void redact_files(CallSite& site, const Identity& identity) {
  for (Caller& caller : site) {
    caller.file = identity.redact(caller.file);
    redact_files(caller.stack, identity);
  }
}

}  // namespace

Identity Identity::of_this_process() {
  const auto variable = [](const char* name) {
    return std::string(std::getenv(name) ? std::getenv(name) : "");
  };
  const std::string host = host_name();
  std::error_code ignored;
  Identity identity{.folders = {std::filesystem::current_path(ignored).string(),
                                variable(on_windows ? "USERPROFILE" : "HOME"), variable("TMPDIR"),
                                variable("XDG_CACHE_HOME")},
                    .user = if_personal(variable(on_windows            ? "USERNAME"
                                                 : std::getenv("USER") ? "USER"
                                                                       : "LOGNAME")),
                    .host = if_personal(host.substr(0, host.find('.')))};
  std::erase_if(identity.folders, [](const std::string& folder) {
    return !std::filesystem::path(folder).is_absolute() ||
           !std::filesystem::path(folder).has_relative_path() || folder == "/tmp";
  });
  std::ranges::sort(identity.folders, std::ranges::greater(), &std::string::size);
  return identity;
}

std::string Identity::redact(std::string_view text) const {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::string_view path = windows_path_at(text, at, folders); !path.empty()) {
      result += without_windows_folders(path, folders);
      at += path.size();
      continue;
    }
    const std::string_view path =
        text[at] == '/' || text[at] == '~' ? absolute_path_at(text, at, folders) : "";
    if (!path.empty()) result.erase(result.size() - server_at_end(result));
    if (path.empty() || is_system_library(path))
      result += path.empty() ? text.substr(at, 1) : path;
    else if (std::ranges::count(folders, path) != 0 || path.substr(0, path.rfind('/')) == "/home")
      result += "...";
    else
      result += fmt::format("...{}", path.substr(path.rfind('/')));
    at += std::max<std::size_t>(path.size(), 1);
  }
  replace_word(result, user, "USER");
  replace_word(result, host, "HOST");
  return result;
}

std::string Identity::redact_options(std::string_view options,
                                     const std::set<std::string>& source_names) const {
  const Identity paths_only{.folders = folders};
  std::string result;
  for (const std::string& option : split_options(options)) {
    const std::size_t at = options.find(option);
    if (at == options.npos) break;
    const std::string operand = option.starts_with("-D") || option.starts_with("-U")
                                    ? option_operand(option, option.substr(0, 2))
                                    : "";
    const std::string macro(operand.begin(), std::ranges::find_if_not(operand, is_word_letter));
    const bool is_code = option.find('"') == option.npos && source_names.contains(macro);
    result.append(options.substr(0, at))
        .append((is_code && !macro.empty() ? paths_only : *this).redact(option));
    options.remove_prefix(at + option.size());
  }
  return result + paths_only.redact(options);
}

std::string Identity::redact_source(std::string_view source) const {
  source::Text text = source::tokenize(source, source::Directives::split);
  const auto redact_comments = [&](std::string& space) {
    std::string result;
    for (const std::string_view piece : source::split_space(space)) {
      const std::string redacted = piece.starts_with('/') ? redact(piece) : std::string(piece);
      // The second slash of a comment may have been the first of a path.
      result += (redacted.starts_with("/.") ? "/" : "") + redacted;
    }
    space = std::move(result);
  };
  std::string_view before;
  for (source::Word& word : text.words) {
    redact_comments(word.space);
    // The name of a header must stay as the trace spells it.
    if (word.kind == source::WordKind::literal && before != "include") word.text = redact(word.text);
    before = word.text;
  }
  redact_comments(text.tail);
  return verbatim(text);
}

void redact(Outcome& outcome, const Identity& identity) {
  outcome.detail = identity.redact(outcome.detail);
  for (auto* place : {&outcome.caller, &outcome.kernel_line})
    if (*place) (*place)->file = identity.redact((*place)->file);
  for (Stack& stack : outcome.stacks) {
    stack.thread = identity.redact(stack.thread);
    for (Frame& frame : stack.frames) redact_files(frame.lines, identity);
  }
}

Trace without_private_notes(Trace trace, const Identity& identity) {
  Metadata& metadata = trace.metadata;
  redact(metadata.outcome, identity);
  for (CallSite& site : metadata.call_sites) redact_files(site, identity);
  metadata.suite = {};
  for (Device& device : metadata.devices) device.library = identity.redact(device.library);
  for (Gap& gap : metadata.gaps) gap.text = identity.redact(gap.text);
  for (std::string& sentence : metadata.reduction.checks) sentence = identity.redact(sentence);
  metadata.application.name = identity.redact(metadata.application.name);
  for (auto& [name, value] : metadata.application.environment) value = identity.redact(value);
  edit_steps<CallbackBegin>(trace, [&](CallbackBegin& begin) {
    begin.message = identity.redact(begin.message);
    return true;
  });
  edit_steps<Call>(trace, [&](Call& call) {
    const std::string_view answer = call.find(Role::answer).text();
    if (identity.redact(answer) == answer) return false;
    call.replace(Role::answer, Out{});
    return true;
  });
  return trace;
}

Trace without_private_inputs(Trace trace, const Identity& identity) {
  ChunkStore& store = *trace.store;
  forget_include_folders(trace);
  std::set<std::string> names = names_in_source(trace);
  // One option may use the macro that another defines.
  for_each_call(trace, [&](std::size_t, const Call& call) {
    for (const std::string& definition : definitions_in(call.find(Role::options).text()))
      for (const source::Word& word : source::tokenize(definition.substr(definition.find(' '))).words)
        if (word.text != identity.user && word.text != identity.host) names.insert(word.text);
  });
  edit_steps<Call>(trace, [&](Call& call) {
    if (call.row().trait != Trait::build) return false;
    if (const Value& options = call.find(Role::options); options.is<Bytes>())
      call.replace(Role::options, identity.redact_options(options.text(), names));
    const Includes includes = read_includes(call.find(Role::includes), store);
    if (const Includes redacted = redact_includes(includes, identity); redacted.headers != includes.headers)
      call.replace(Role::includes, to_value(redacted, store));
    return true;
  });
  edit_steps<Call>(trace, [&](Call& call) {
    if (call.row().made != ObjectType::program) return false;
    Origin origin = read_origin(call.find(Role::binary_origin), store);
    for (BuildStep& step : origin) {
      step.source = identity.redact_source(step.source);
      step.options = identity.redact_options(step.options, names);
      step.includes = redact_includes(step.includes, identity);
    }
    call.replace(Role::binary_origin, to_value(origin, store));
    const std::string source = joined_source(call.find(Role::source), store);
    if (const std::string redacted = identity.redact_source(source); redacted != source)
      set_source(call, redacted, store);
    return true;
  });
  return trace;
}

Trace without_contents(const Trace& trace) {
  const Metadata& recorded = trace.metadata;
  Trace bare{.metadata = {.tool_version = recorded.tool_version,
                          .devices = recorded.devices,
                          .outcome = recorded.outcome,
                          .api = recorded.api}};
  Outcome& outcome = bare.metadata.outcome;
  outcome.detail.clear();
  outcome.signature.kernel.clear();
  const bool is_drivers_message = outcome.kind() == OutcomeKind::crash && !is_kernel_assertion(outcome) &&
                                  (outcome.site == Site::in_call || outcome.site == Site::driver_thread);
  if (!is_drivers_message) {
    outcome.signature.text.clear();
    outcome.signature.symptom = Symptom::none;
  }
  outcome.kernel_line.reset();
  outcome.caller.reset();
  for (Stack& stack : outcome.stacks) {
    stack.thread.clear();
    std::erase_if(stack.frames, [&](const Frame& frame) { return frame.module != outcome.signature.module; });
    for (Frame& frame : stack.frames) frame.lines.clear();
  }
  std::erase_if(outcome.stacks, [](const Stack& stack) { return stack.frames.empty(); });
  return bare;
}

std::vector<std::string> find_leaks(const Trace& trace, const Identity& identity) {
  std::set<std::string> sentences;
  const auto search = [&](std::string_view text, std::string_view place) {
    const auto note = [&](std::string_view word, std::string_view what) {
      // Large data holds any short word by chance.
      const auto is_letter = [](char letter) {
        return std::isalpha(static_cast<unsigned char>(letter)) != 0;
      };
      if ((word.size() > 4 || text.size() < 4096) && find_word(text, word, 0, is_letter) != text.npos)
        sentences.insert(fmt::format("{}, in {}", what, place));
    };
    note(identity.user, "your user name");
    note(identity.host, "this machine's name");
    for (const std::string& folder : identity.folders) note(folder, "the path of one of your folders");
  };
  std::unordered_set<ChunkId> seen;
  for (const auto& step : trace.steps) {
    const auto* call = std::get_if<Call>(step.get());
    if (call && call->row().trait == Trait::query) continue;
    const std::string place = call ? fmt::format("what is given to {}", call->row().name) : "host memory";
    for_each_value(*step, [&](const Value& value) {
      search(value.text(), place);
      if (const auto* blob = value.get<Blob>())
        for (const ChunkId& id : blob->chunks)
          if (trace.store->has(id) && seen.insert(id).second) search(trace.store->chunk(id), place);
    });
  }
  search(trace.metadata.outcome.signature.text, "the failure's message");
  return {sentences.begin(), sentences.end()};
}

}  // namespace clrepro

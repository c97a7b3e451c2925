#include "report/privacy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>

#include "base/paths.h"
#include "base/process.h"
#include "base/system.h"
#include "minimizer/privacy.h"
#include "model/program.h"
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

std::size_t find_word(std::string_view text, std::string_view word, std::size_t from = 0) {
  for (std::size_t at = from; !word.empty() && (at = text.find(word, at)) != text.npos; ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_word_letter(text[at - 1]) || !is_word_letter(word[0])) &&
        (end == text.size() || !is_word_letter(text[end])))
      return at;
  }
  return text.npos;
}

void replace_word(std::string& text, std::string_view word, std::string_view replacement) {
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = find_word(text, word, copied)) != text.npos; copied = at + word.size())
    result.append(text, copied, at - copied).append(replacement);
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
  for (Caller& caller : site) caller.file = identity.redact(caller.file);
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
    const std::string_view path = text[at] == '/' ? absolute_path_at(text, at, folders) : "";
    if (path.empty() || path.starts_with("/usr/lib") || path.starts_with("/lib"))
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

std::string Identity::redact_source(std::string_view source) const {
  source::Text text = source::tokenize(source, source::Directives::split);
  const auto redact_comments = [&](std::string& space) {
    std::string result;
    for (const std::string_view piece : source::split_space(space))
      result += piece.starts_with('/') ? redact(piece) : std::string(piece);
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
  if (outcome.caller) outcome.caller->file = identity.redact(outcome.caller->file);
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
  for (auto* sentences : {&metadata.gaps, &metadata.reduction.checks})
    for (std::string& sentence : *sentences) sentence = identity.redact(sentence);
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
  edit_steps<Call>(trace, [&](Call& call) {
    if (call.row().trait != Trait::build) return false;
    if (const Value& options = call.find(Role::options); options.is<Bytes>())
      call.replace(Role::options, identity.redact(options.text()));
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
      step.options = identity.redact(step.options);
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
                          .outcome = recorded.outcome}};
  Outcome& outcome = bare.metadata.outcome;
  outcome.detail.clear();
  outcome.signature.kernel.clear();
  if (outcome.kind() != OutcomeKind::crash || outcome.site == Site::application)
    set_message(outcome.signature, "", "");
  outcome.caller.reset();
  for (Stack& stack : outcome.stacks) {
    stack.thread.clear();
    std::erase_if(stack.frames, [&](const Frame& frame) { return frame.module != outcome.signature.module; });
    for (Frame& frame : stack.frames) frame.lines.clear();
  }
  return bare;
}

std::vector<std::string> find_leaks(const Trace& trace, const Identity& identity) {
  std::set<std::string> sentences;
  const auto search = [&](std::string_view text, std::string_view place) {
    const auto note = [&](std::string_view word, std::string_view what) {
      // Large data holds any short word by chance.
      if ((word.size() > 4 || text.size() < 4096) && find_word(text, word) != text.npos)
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

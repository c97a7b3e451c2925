#include "analysis/sources/source_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/backend.h"
#include "analysis/sources/same_kernels.h"
#include "base/files.h"
#include "base/text.h"
#include "format/limits.h"
#include "format/outputs.h"
#include "model/programs/source_programs.h"
#include "source/parameters.h"
#include "source/preprocessor.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view options_ending = ".options";

std::string stem_for(ObjectId program, unsigned part) {
  return fmt::format("program{}{}", static_cast<std::uint64_t>(program),
                     part == 1 ? "" : fmt::format("-{}", part));
}

std::string as_one_line(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  return without_byte_order_mark(text);
}

/// As editors and file managers leave them.
bool is_litter(const fs::path& name) {
  const std::string last = name.filename().string();
  return name.string().starts_with('.') || last.starts_with('.') || last.starts_with('#') ||
         last.ends_with('~') || last.ends_with(".bak") || last.ends_with(".orig") || last == "Thumbs.db";
}

/// What the user's files change.
class EditedFiles {
 public:
  EditedFiles(const Trace& trace, const SourceEdits& edits)
      : all_options_(edits.options), sources_(named_sources(trace)) {
    if (sources_.empty()) throw Error("the trace has no kernel source, so there is nothing to replace");
    if (fs::is_directory(edits.source))
      add_folder(edits.source);
    else if (!edits.source.empty())
      add_file(edits.source, edits.source.filename().string());
  }

  std::string text_for(const std::string& text) const {
    return texts_.contains(text) ? texts_.at(text) : text;
  }

  void edit(const std::string& stem, std::string& options, Includes& includes) const {
    for (auto& [name, text] : includes.headers) text = text_for(text);
    const auto [first, last] = new_headers_.equal_range(stem);
    for (auto added = first; added != last; ++added) includes.headers.insert(added->second);
    if (const std::string name = "clrepro_assert.h";
        std::ranges::any_of(
            texts_, [&](const auto& edited) { return edited.second.find(name) != std::string::npos; }) &&
        !includes.headers.contains(name)) {
      includes.headers[name] = read_file(shipped_file("../../include/" + name));
      includes.found_by_options = false;
    }
    if (all_options_ || options_.contains(stem)) options = all_options_ ? *all_options_ : options_.at(stem);
    // The new options may name no folder, and the old ones none for the new headers.
    if (all_options_ || options_.contains(stem) || first != last) includes.found_by_options = false;
  }

 private:
  void add_folder(const fs::path& folder) {
    bool any = false;
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      const fs::path name = entry.path().lexically_relative(folder);
      if (entry.is_directory() || is_litter(name)) continue;
      add_file(entry.path(), name.generic_string());
      any = true;
    }
    if (!any)
      throw Error(fmt::format("{} holds no source; `clrepro extract` writes it", printable(folder.string())));
  }

  void add_file(const fs::path& file, const std::string& name) {
    if (fs::exists(file) && (!fs::is_regular_file(file) || fs::file_size(file) > max_whole_size))
      throw Error(fmt::format("{} is no file of kernel source", printable(file.string())));
    std::string text = read_file(file);
    if (const auto named = std::ranges::find(sources_, name, &NamedSource::name); named != sources_.end())
      return replace(*named, std::move(text), file);
    for (const NamedSource& source : sources_) {
      if (name == source.stem + std::string(options_ending)) {
        if (as_one_line(text) != as_one_line(source.options)) options_[source.stem] = as_one_line(text);
        return;
      }
      if (!name.starts_with(source.stem + "/")) continue;
      new_headers_.emplace(source.stem,
                           std::pair(name.substr(source.stem.size() + 1), without_byte_order_mark(text)));
      return;
    }
    const NamedSource& matched = match(file, text);
    replace(matched, std::move(text), file);
  }

  /// A file of the application's own: a header by its name, a program by its kernels.
  const NamedSource& match(const fs::path& file, const std::string& text) const {
    const std::set<std::string> kernels = kernels_in(text, sources_.front().api);
    std::map<std::string_view, const NamedSource*> best;  // by text
    std::ptrdiff_t best_score = 1;
    for (const NamedSource& source : sources_) {
      const bool same_name = fs::path(source.header).filename() == file.filename();
      const std::ptrdiff_t score =
          same_name ? PTRDIFF_MAX
                    : std::ranges::count_if(kernels_in(source.text, source.api),
                                            [&](const auto& name) { return kernels.contains(name); });
      if (score > best_score) best.clear();
      best_score = std::max(best_score, score);
      if (score == best_score) best.emplace(source.text, &source);
    }
    if (best.size() == 1) return *best.begin()->second;
    throw Error(fmt::format(
        "{} matches {} program of the trace, by its name or by its kernels; give it the name that "
        "`clrepro extract` does, as in {}",
        printable(file.string()), best.empty() ? "no" : "more than one",
        printable((best.empty() ? sources_.front() : *best.begin()->second).name())));
  }

  void replace(const NamedSource& source, std::string text, const fs::path& file) {
    if (text == source.text) return;
    text = without_byte_order_mark(text);
    if (const auto [known, is_new] = texts_.emplace(source.text, text); !is_new && known->second != text)
      throw Error(fmt::format("{} and another file both replace {}; remove one", printable(file.string()),
                              printable(source.name())));
  }

  const std::optional<std::string> all_options_;
  const std::vector<NamedSource> sources_;
  std::map<std::string, std::string> texts_;  ///< from the recorded text to the new one
  // By stem.
  std::map<std::string, std::string> options_;
  std::multimap<std::string, std::pair<std::string, std::string>> new_headers_;
};

void edit_binary(Call& call, const EditedFiles& files, ChunkStore& store) {
  Origin origin = read_origin(call.find(Role::binary_origin), store);
  const Value recorded = to_value(origin, store);
  for (unsigned part = 0; BuildStep & step : origin) {
    if (step.meaning == Meaning::link) continue;
    step.source = files.text_for(step.source);
    files.edit(stem_for(call.result.id(), ++part), step.options, step.includes);
  }
  const Value edited = to_value(origin, store);
  if (edited == recorded) return;
  call.replace(Role::binary_origin, edited);
  // Where the driver compiles no source, the backend compiles it into the sort of image that the call has.
  if (api_of(call).traits.driver_compiles_source) call.replace(Role::binary, Null{});
}

Call edited_call(Call call, const EditedFiles& files, ChunkStore& store) {
  if (call.meaning() == Meaning::load_source) {
    const std::string text = joined_source(call.find(Role::source), store);
    if (files.text_for(text) != text) set_source(call, files.text_for(text), store);
  } else if (call.meaning() == Meaning::load_binary) {
    edit_binary(call, files, store);
  } else {
    std::string options(call.find(Role::options).text());
    Includes includes = read_includes(call.find(Role::includes), store);
    files.edit(stem_for(call.find(Role::program).id(), 1), options, includes);
    if (options != call.find(Role::options).text()) call.replace(Role::options, options);
    call.replace(Role::includes, to_value(includes, store));
  }
  return call;
}

}  // namespace

std::set<std::string> kernels_in(std::string_view text, ApiName api) {
  std::set<std::string> names;
  const source::Tree tree(source::expand(text, {}, {}).text, api_of(api).traits.dialect);
  for (const source::Declaration& declaration : tree.declarations)
    if (declaration.kernel && !declaration.names.empty()) names.insert(declaration.names.front());
  return names;
}

Trace with_edited_files(const Trace& trace, const SourceEdits& edits) {
  const EditedFiles files(trace, edits);
  Trace edited = trace;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    constexpr Meaning holders[] = {Meaning::load_source, Meaning::load_binary, Meaning::build,
                                   Meaning::compile};
    if (std::ranges::count(holders, call.meaning()) != 0)
      edited.steps[position] = std::make_shared<const Step>(edited_call(call, files, *trace.store));
  });
  return edited;
}

std::vector<NamedSource> named_sources(const Trace& trace) {
  std::vector<SourceProgram> programs = source_programs(trace);
  std::ranges::move(origin_programs(trace), std::back_inserter(programs));
  std::ranges::stable_sort(programs, std::ranges::greater(), &SourceProgram::created);
  std::vector<NamedSource> sources;
  std::map<ObjectId, unsigned> parts;
  for (SourceProgram& program : programs) {
    const std::string stem = stem_for(program.id, ++parts[program.id]);
    sources.push_back({stem, "", program.id, std::move(program.source), program.options, trace.metadata.api});
    for (auto& [name, text] : program.includes.headers)
      sources.push_back({stem, name, program.id, std::move(text)});
  }
  return sources;
}

std::vector<std::string> extract_sources(const Trace& trace, const fs::path& folder) {
  const std::vector<NamedSource> sources = named_sources(trace);
  if (sources.empty())
    throw Error("the trace has no kernel source; `record --from-source` gets it from most applications");
  std::map<std::string, std::string> files;
  for (std::set<std::string_view> texts; const NamedSource& source : sources) {
    if (texts.insert(source.text).second) files[source.name()] = source.text;
    if (source.header.empty()) files[source.stem + std::string(options_ending)] = source.options + "\n";
  }
  std::vector<std::string> names;
  std::map<std::string, WriteFile> writers;
  for (const auto& file : files) {
    names.push_back(file.first);
    writers[file.first] = [&file](const fs::path& path) { write_file(path, file.second); };
  }
  write_folder(folder, writers);
  return names;
}

Trace with_edits(const Trace& trace, const SourceEdits& edits) {
  if (edits.empty()) return trace;
  Trace edited = analysis_backend(trace.metadata.api).edit_source(trace, edits);
  check_same_kernels(trace, edited);
  return edited;
}

void save_edited(const fs::path& trace, const SourceEdits& edits, const fs::path& file, RunOptions& options) {
  Trace edited = with_edits(load_trace(trace), edits);
  options = with_recorded_needs(std::move(options), edited.metadata);
  options.strict |= edited.metadata.outcome.kind() == OutcomeKind::wrong_result;
  options.verify |= options.strict;
  edited.metadata.outcome = {.signature = {.kind = OutcomeKind::ok}};
  save_trace(edited, file);
}

}  // namespace clrepro

#include "analysis/sources/cuda/modules.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "format/cuda/image.h"
#include "model/cuda/symbols.h"
#include "model/editing/draft.h"
#include "model/state/state.h"
#include "source/preprocessor.h"
#include "source/ptx.h"

namespace clrepro::cuda {
namespace {

namespace fs = std::filesystem;

/// Each header counts once, as if it had a guard.
std::string with_headers(const fs::path& file, std::set<fs::path>& seen) {
  const std::string text = without_byte_order_mark(read_file(file));
  std::string name = file.filename().string();
  std::erase_if(name, [](char letter) { return letter == '"' || letter == '\\' || letter == '\n'; });
  const auto line_mark = [&](std::size_t offset) {
    return fmt::format("#line {} \"{}\"\n", 1 + std::count(text.data(), text.data() + offset, '\n'), name);
  };
  std::string result = line_mark(0);
  std::size_t copied = 0;
  for (const IncludeLine& line : find_includes(text)) {
    if (!line.operand.starts_with('"')) continue;
    const fs::path header = file.parent_path() / line.operand.substr(1, line.operand.size() - 2);
    if (!fs::is_regular_file(header)) continue;
    result.append(text, copied, line.begin - copied);
    if (seen.insert(fs::canonical(header)).second) result += with_headers(header, seen);
    result += '\n' + line_mark(copied = line.end);
  }
  return result.append(text, copied);
}

/// The positions of the calls that get the module's kernels.
std::vector<std::size_t> kernels_of(const Trace& trace, ObjectId module) {
  std::vector<std::size_t> positions;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.meaning() == Meaning::make_kernel && !call.failed() && call.find(Role::program).id() == module)
      positions.push_back(position);
  });
  return positions;
}

std::string_view symbol_at(const Trace& trace, std::size_t position) {
  return call_at(trace, position)->find(Role::name).text();
}

std::set<std::string> entries_of(std::string_view image) {
  std::set<std::string> symbols;
  if (file_ending(image) == "ptx") {
    for (const source::ptx::Item& item : source::ptx::parse(image))
      if (item.kind == source::ptx::Item::Kind::entry) symbols.insert(item.name);
    return symbols;
  }
  // Each kernel has a section for its parameters.
  constexpr std::string_view section = ".nv.constant0.";
  for (std::size_t at = 0; (at = image.find(section, at)) != image.npos;) {
    at += section.size();
    symbols.emplace(image.substr(at, image.find('\0', at) - at));
  }
  return symbols;
}

std::optional<std::string> new_symbol(std::string_view old, const std::set<std::string>& entries,
                                      ModuleBuilder::Kernels kernels) {
  const bool may_change = kernels == ModuleBuilder::Kernels::may_change;
  for (const auto name_of : {declaration_of, may_change ? full_name_of : declaration_of})
    for (const std::string& entry : entries)
      if (name_of(entry) == name_of(old)) return entry;
  return may_change && entries.size() == 1 ? std::optional(*entries.begin()) : std::nullopt;
}

CompileJob job_for(const Trace& trace, const Call& load, BuildStep step) {
  const auto images = load.find(Role::binary).items();
  const std::string image = images.empty() ? "" : trace.store->read(images.front());
  const auto parts = parts_of(image).value_or(std::vector<ImagePart>());
  const bool is_ptx = !parts.empty() && std::ranges::all_of(parts, &ImagePart::is_ptx);
  const Device* const device = trace.metadata.device();
  CompileJob job{std::move(step), is_ptx,
                 std::to_string(is_ptx || (!device && !parts.empty()) ? parts.front().architecture
                                : device                              ? architecture_named(device->version)
                                                                      : 0)};
  for (const std::size_t position : kernels_of(trace, load.result.id()))
    if (std::string name = full_name_of(symbol_at(trace, position)); name.ends_with('>'))
      job.instances.push_back(std::move(name));
  return job;
}

std::string first_error(std::string_view log) {
  const std::size_t begin = log.rfind('\n', log.find("error")) + 1;
  const std::string_view line = log.find("error") == log.npos ? log : log.substr(begin);
  return printable(line.substr(0, line.find('\n')));
}

void replace_call(Trace& trace, std::size_t position, Role role, Value value) {
  Call call = *call_at(trace, position);
  call.replace(role, std::move(value));
  trace.steps[position] = std::make_shared<const Step>(std::move(call));
}

}  // namespace

std::string read_user_source(const fs::path& file) {
  std::set<fs::path> seen = {fs::weakly_canonical(file)};
  return with_headers(file, seen);
}

std::vector<std::size_t> modules_defined_by(const Trace& trace, const std::string& source) {
  const source::Tree tree(source::expand(source, {}, {}).text, source::Dialect::cxx);
  std::vector<std::size_t> modules;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.meaning() != Meaning::load_binary || !call.find(Role::binary_origin).is<Null>()) return;
    const std::vector<std::size_t> kernels = kernels_of(trace, call.result.id());
    const auto is_defined = [&](std::size_t at) {
      return find_definition(tree, full_name_of(symbol_at(trace, at))) != nullptr;
    };
    if (!kernels.empty() && std::ranges::all_of(kernels, is_defined)) modules.push_back(position);
  });
  return modules;
}

void attach_user_source(Call& load, const std::string& source, const std::string& options,
                        ChunkStore& store) {
  load.replace(Role::binary_origin,
               to_value(Origin{{.source = source, .options = options, .meaning = for_nvcc}}, store));
}

Trace with_edited_modules(const Trace& trace, const SourceEdits& edits) {
  const std::string text = fs::is_regular_file(edits.source) ? read_user_source(edits.source) : "";
  const std::vector<std::size_t> modules = modules_defined_by(trace, text);
  if (modules.empty() && !text.empty() && named_sources(trace).empty())
    throw Error(fmt::format("{} does not define all the kernels that the trace uses of any one module",
                            printable(edits.source.string())));
  Trace edited = modules.empty() ? with_edited_files(trace, edits) : trace;
  for (const std::size_t position : modules) {
    Call load = *call_at(trace, position);
    attach_user_source(load, text, edits.options.value_or("-lineinfo"), *trace.store);
    edited.steps[position] = std::make_shared<const Step>(std::move(load));
  }
  const auto built = ModuleBuilder().rebuild(edited, trace, ModuleBuilder::Kernels::keep_parameters);
  if (!built.error.empty()) throw Error("the edited source cannot be used: " + built.error);
  return edited;
}

std::optional<Trace> with_line_info(const Trace& trace, ObjectId module) {
  Trace changed = trace;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.result.id() != module || call.find(Role::binary_origin).is<Null>()) return;
    Origin origin = read_origin(call.find(Role::binary_origin), *trace.store);
    if (origin.empty()) return;
    origin.back().options += " -lineinfo";
    replace_call(changed, position, Role::binary_origin, to_value(origin, *trace.store));
  });
  const auto built = ModuleBuilder().rebuild(changed, trace, ModuleBuilder::Kernels::keep_parameters);
  return built.error.empty() ? std::optional(std::move(changed)) : std::nullopt;
}

Compiled ModuleBuilder::compile_once(const CompileJob& job) {
  constexpr std::size_t most_kept = 256;
  std::string key =
      fingerprint(fmt::format("{}\n{}\n{}\n{}\n{}", job.step.options, job.to_ptx, job.architecture,
                              fmt::join(job.instances, " "), job.step.source));
  for (const auto& [name, text] : job.step.includes.headers)
    key = fingerprint(fmt::format("{}\n{}\n{}", key, name, text));
  std::unique_lock lock(mutex_);
  if (const auto known = compiled_.find(key); known != compiled_.end()) return known->second;
  lock.unlock();
  Compiled result = compile(job);
  lock.lock();
  if (compiled_.size() == most_kept) compiled_.clear();
  return compiled_[key] = std::move(result);
}

ModuleBuilder::Result ModuleBuilder::rebuild(Trace& trace, const Trace& base, Kernels kernels) {
  std::map<ObjectId, const Value*> unchanged;
  for_each_call(base, [&](std::size_t, const Call& call) {
    if (call.meaning() == Meaning::load_binary) unchanged[call.result.id()] = &call.find(Role::binary_origin);
  });
  Result result;
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    const Call* const load = call_at(trace, position);
    if (!load || load->find(Role::binary_origin).is<Null>()) continue;
    const ObjectId module = load->result.id();
    if (unchanged.contains(module) && *unchanged.at(module) == load->find(Role::binary_origin)) continue;
    Origin origin = read_origin(load->find(Role::binary_origin), *trace.store);
    if (origin.empty()) continue;
    const Compiled compiled = compile_once(job_for(trace, *load, std::move(origin.back())));
    result.log += compiled.log;
    if (compiled.image.empty())
      return {first_error(compiled.log.empty() ? "the compiler died" : compiled.log), result.log};
    replace_call(trace, position, Role::binary, List{trace.store->put(compiled.image)});
    const std::set<std::string> entries = entries_of(compiled.image);
    for (const std::size_t at : kernels_of(trace, module)) {
      const auto symbol = new_symbol(symbol_at(trace, at), entries, kernels);
      if (!symbol)
        return {fmt::format("it lacks the kernel `{}`", printable(declaration_of(symbol_at(trace, at)))),
                result.log};
      replace_call(trace, at, Role::name, *symbol);
    }
  }
  return result;
}

}  // namespace clrepro::cuda

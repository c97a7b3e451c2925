#include "report/export/export.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "format/environment.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t most_data = std::uint64_t{16} << 30;
constexpr std::size_t most_files = 200'000;

}  // namespace

std::string environment_prefix(const Application& application) {
  std::string text;
  for (const auto& [name, value] : application.environment) {
    const auto plain = [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) ||
             std::string_view("_-.,:").find(letter) != std::string_view::npos;
    };
    if (may_replay(name, value) && std::ranges::all_of(name + value, plain))
      text += fmt::format("{}={} ", name, value);
  }
  return text;
}

ExportChoices usual_choices(const Trace& trace) {
  const Metadata& metadata = trace.metadata;
  return {.threads = metadata.reduction.threads || metadata.reduction.history.empty(),
          .zeros = metadata.outcome.failed() &&
                   (metadata.totals.launches > 0 || metadata.outcome.kind() == OutcomeKind::wrong_result)};
}

Reproducer export_c(const Trace& trace, ExportChoices choices) {
  Reproducer reproducer = export_backend(trace.metadata.api).write(trace, choices);
  std::uint64_t size = 0;
  for (const auto& [name, data] : reproducer.files) size += data.data_size();
  if (size > most_data || reproducer.files.size() > most_files)
    throw Error(
        fmt::format("the program would need {} in {} files; run `clrepro minimize` on the trace first",
                    human_size(size), with_commas(reproducer.files.size())));
  return reproducer;
}

std::string export_python(const Trace& trace) try {
  return export_backend(trace.metadata.api).write_python(trace);
} catch (const Error& error) {
  throw Error(fmt::format("there is no repro.py for this trace: {}", error.what()));
}

std::map<std::string, WriteFile> files_of(const Reproducer& reproducer, const ChunkStore& store) {
  std::map<std::string, WriteFile> files;
  files["repro.c"] = [&](const fs::path& path) { write_file(path, reproducer.program); };
  for (const auto& entry : reproducer.files)
    files[entry.first] = [&](const fs::path& path) {
      const Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
      store.for_each_piece(entry.second, [&](std::uint64_t, std::string_view piece) {
        write_all(file.get(), piece, entry.first);
      });
    };
  return files;
}

void write_reproducer(const Reproducer& reproducer, const ChunkStore& store, const fs::path& folder) {
  for (const auto& [name, write] : files_of(reproducer, store)) {
    fs::create_directories((folder / name).parent_path());
    write(folder / name);
  }
}

}  // namespace clrepro

#include "format/outputs.h"

#include <fmt/core.h>

#include <fstream>

#include "base/streams.h"
#include "base/text.h"
#include "format/call.h"
#include "format/reader.h"
#include "format/trace_input.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

/// In a folder, it has a line for each file that clrepro last wrote there: a hash, a space and the name.
constexpr const char* written_list = ".clrepro-files";

bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code ignored;
  return fs::equivalent(first, second, ignored) || fs::weakly_canonical(fs::absolute(first), ignored) ==
                                                       fs::weakly_canonical(fs::absolute(second), ignored);
}

bool begins_like_trace(std::string_view head) {
  const std::string_view magic(trace_magic_bytes.data(), trace_magic_bytes.size());
  return head.starts_with(magic) || magic.starts_with(head);
}

bool begins_like(OutputKind kind, std::string_view head) {
  switch (kind) {
    case OutputKind::trace:
      return begins_like_trace(head);
    case OutputKind::ticket:
      return head.starts_with("PK");
    case OutputKind::junit:
      return head.find("<testsuite") != head.npos;
    case OutputKind::memory:
      return true;  // raw bytes can be anything, and the name must end in .npy, .png or .bin
  }
  return false;
}

std::string head_of(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) ? read_head(open_regular_file(file), 512) : "";
}

struct Keepsake {
  const char* label;
  const char* description;
};

std::optional<Keepsake> reason_to_keep(const fs::path& file, Keep keep) try {
  const std::string head = head_of(file);
  if (head.empty()) return std::nullopt;
  if (!begins_like_trace(head)) return Keepsake{"earlier", "the earlier file of that name"};
  const Reader reader = Reader::unchecked(file);
  const Metadata& metadata = reader.metadata();
  if (!reader.complete())
    return Keepsake{"unfinished", "an earlier recording that was never finished, as after a freeze,"};
  if (metadata.outcome.kind() != OutcomeKind::ok || !metadata.suite.caught.empty() || metadata.exit_code != 0)
    return Keepsake{"earlier", "the earlier trace of a failure"};
  if (keep == Keep::everything) return Keepsake{"earlier", "the earlier recording"};
  return std::nullopt;
} catch (const Error&) {
  return Keepsake{"earlier", "an earlier trace that this clrepro cannot read"};
}

std::string hash_of_file(const fs::path& file) {
  ChunkId hash;
  std::ifstream in(file, std::ios::binary);
  for (std::string piece(chunk_size, '\0'); in.read(piece.data(), chunk_size).gcount() > 0;) {
    const std::array both = {hash, hash_chunk(piece.data(), in.gcount())};
    hash = hash_chunk(both.data(), sizeof both);
  }
  return fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw Error(fmt::format("cannot make the folder {}: {}", printable(folder.string()), error.message()));
}

void require_no_link_on_the_way(fs::path place, const fs::path& name) {
  for (const fs::path& part : name.parent_path()) {
    place /= part;
    if (std::error_code ignored; fs::is_symlink(place, ignored))
      throw Error(fmt::format("cannot write in {}: it is a symbolic link; remove it, or name another folder",
                              printable(place.string())));
  }
}

}  // namespace

void check_output(const fs::path& output, OutputKind kind, const std::vector<fs::path>& other_files) {
  for (const fs::path& other : other_files)
    if (!other.empty() && is_same_file(output, other))
      throw Error(fmt::format("writing {} would replace a file that this command uses; name another output",
                              output.string()));
  require_writable(output);
  constexpr std::array names = {"a trace", "a ticket", "a JUnit report", "a memory dump"};
  // Whatever is named like a trace or a ticket is kept when its name is needed.
  const bool is_kept = (kind == OutputKind::trace && output.extension() == ".cltrace") ||
                       (kind == OutputKind::ticket && output.extension() == ".zip");
  if (const std::string head = head_of(output); !is_kept && !head.empty() && !begins_like(kind, head))
    throw Error(fmt::format("{} is not {}, so it is not replaced; remove it, or name another output",
                            output.string(), names.at(static_cast<std::size_t>(kind))));
}

fs::path unused_name(const fs::path& file, const std::string& label) {
  for (unsigned number = 1;; ++number) {
    fs::path name = file;
    name.replace_extension(number == 1 ? label : fmt::format("{}-{}", label, number)) += file.extension();
    if (std::error_code ignored; !fs::exists(fs::symlink_status(name, ignored))) return name;
  }
}

void keep_earlier(const fs::path& output, Keep keep) {
  const std::optional<Keepsake> keepsake = reason_to_keep(output, keep);
  if (!keepsake) return;
  const fs::path aside = unused_name(output, keepsake->label);
  if (!rename_over(output, aside)) throw system_error("cannot keep " + output.string());
  std::fprintf(stderr, "clrepro: kept %s as %s\n", keepsake->description,
               fs::proximate(aside).string().c_str());
}

void commit_output(ReplacingFile& file) {
  keep_earlier(file.target());
  file.commit();
}

void save_output(const Trace& trace, const fs::path& output) {
  ReplacingFile file(output);
  save_trace(trace, file.path());
  commit_output(file);
}

void write_folder(const fs::path& folder, const std::map<std::string, WriteFile>& files) {
  make_folder(folder);
  require_replaceable(folder / written_list);
  std::ifstream list(folder / written_list);
  std::map<std::string, std::string> earlier;
  for (std::string hash, name; std::getline(list, hash, ' ') && std::getline(list, name);)
    earlier[name] = hash;
  list.close();
  std::string lines;

  // No file stays open meanwhile, since there may be thousands.
  const ScratchFolder staged(folder);
  for (const auto& [name, write] : files) {
    make_folder((staged.path() / name).parent_path());
    write(staged.path() / name);
    const std::string hash = hash_of_file(staged.path() / name);
    lines += fmt::format("{} {}\n", hash, name);
    require_no_link_on_the_way(folder, name);
    require_replaceable(folder / name);
    const std::string there = fs::exists(folder / name) ? hash_of_file(folder / name) : hash;
    if (there != hash && there != earlier[name])
      throw Error(
          fmt::format("{} holds other text, which may be your edits; remove it, or name another folder",
                      printable((folder / name).string())));
    copy_permissions(folder / name, staged.path() / name);
  }

  // What is left of another trace would be taken for a part of this one.
  for (const auto& [name, hash] : earlier)
    if (!files.contains(name) && stays_inside(name) && fs::is_regular_file(folder / name) &&
        fs::weakly_canonical(folder / name) == fs::weakly_canonical(folder) / name &&
        hash_of_file(folder / name) == hash)
      fs::remove(folder / name);
  write_file(folder / written_list, lines);
  for (const auto& [name, write] : files) {
    make_folder((folder / name).parent_path());
    if (!rename_over(staged.path() / name, folder / name))
      throw system_error("cannot write " + (folder / name).string());
  }
}

}  // namespace clrepro

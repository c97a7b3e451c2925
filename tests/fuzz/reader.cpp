// Fuzzes the reader, and behind it the commands that must be safe on any file. Inputs are whole traces, so a
// finding opens in clrepro as it is. Checksums would stop nearly all blind changes, so most are made inside a
// frame, which is then sealed again.
#include "format/reader.h"

#include <sys/mman.h>

#include <cstring>
#include <random>

#include "cli/commands.h"
#include "format/container.h"
#include "format/messages.h"
#include "report/export/export.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace clrepro {
namespace {

std::string file_in_memory() { return "/proc/self/fd/" + std::to_string(::memfd_create("fuzz", 0)); }

const std::string& as_file(const std::uint8_t* data, std::size_t size) {
  static const std::string path = file_in_memory();
  write_file(path, {reinterpret_cast<const char*>(data), size});
  return path;
}

template <class T>
void mutate(T& number) {
  LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(&number), sizeof number, sizeof number);
}

void mutate(std::string& bytes) {
  if (!bytes.empty())
    LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size(), bytes.size());
}

void mutate(Batch& batch, std::minstd_rand& dice) {
  if (batch.entries.empty() || batch.tokens.empty()) return;
  Entry& entry = batch.entries[dice() % batch.entries.size()];
  Token& token = batch.tokens[dice() % batch.tokens.size()];
  switch (dice() % 10) {
    case 0:
      return mutate(entry);
    case 1:
      return mutate(batch.bytes);
    case 2:
      entry.thread = ThreadId{static_cast<std::uint32_t>(dice() % 3)};
      return;
    case 3:
      token.tag = static_cast<Tag>(dice() % (static_cast<unsigned>(Tag::room) + 1));
      return;
    case 4:
      token.number = dice() % 2 == 0 ? dice() % 4 : UINT64_MAX >> dice() % 64;
      return;
    case 5:
    case 6:
      token.number = batch.tokens[dice() % batch.tokens.size()].number;
      return;
    default:
      return mutate(token.number);
  }
}

std::string resealed(const Container& file, std::minstd_rand& dice) {
  static const std::string path = file_in_memory();
  static Packer packer;
  ContainerWriter writer(path);
  std::string contents;
  for (const FramePlace& frame : file.frames()) {
    file.read(frame, contents);
    if (frame.kind == FrameKind::batch && dice() % 16 != 0) {
      Batch batch;
      parse(contents, batch);
      mutate(batch, dice);
      serialize(batch, contents);
    } else if (dice() % 4 == 0) {
      mutate(contents);
    }
    writer.append(frame.kind, contents.size(), packer.pack(contents, 1), frame.chunks);
  }
  return read_file(path);
}

void run_command(std::vector<std::string> words) try {
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  run_command_line(static_cast<int>(argv.size()), argv.data(), "", [](Command& root) {
    add_info(root);
    add_dump(root);
    add_diff(root);
  });
} catch (const Error&) {
  return;  // a refusal is a right answer
}

}  // namespace
}  // namespace clrepro

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                               unsigned seed) try {
  std::minstd_rand dice(seed);
  if (dice() % 16 == 0) return LLVMFuzzerMutate(data, size, room);
  const std::string bytes = clrepro::resealed(clrepro::Container(clrepro::as_file(data, size)), dice);
  if (bytes.size() > room) return size;
  return bytes.copy(reinterpret_cast<char*>(data), bytes.size());
} catch (const clrepro::Error&) {
  return LLVMFuzzerMutate(data, size, room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace clrepro;
  const std::string& path = as_file(data, size);
  const Trace trace = load_trace(path);
  // Parsing a command line costs more than most inputs do, so each input gets one of them.
  const std::vector<std::string> commands[] = {{"clrepro", "info", path},
                                               {"clrepro", "info", path, "--json"},
                                               {"clrepro", "dump", path},
                                               {"clrepro", "dump", path, "--json"},
                                               {"clrepro", "dump", path, "--source"},
                                               {"clrepro", "diff", path, path}};
  run_command(commands[size % std::size(commands)]);
  export_c(trace, usual_choices(trace));
  return 0;
} catch (const clrepro::Error&) {
  return 0;
}

#include "capture/cuda/nvrtc.h"

#include <deque>
#include <map>
#include <mutex>

#include "base/probe.h"
#include "format/cuda/image.h"

namespace clrepro::cuda_layer {
namespace {

struct Compilation {
  std::string source;
  std::string options;
  std::vector<std::pair<std::string, std::string>> headers;  ///< names and texts
};

struct Compilations {
  std::mutex mutex;
  std::map<Word, Compilation> programs;
  std::deque<std::pair<ChunkId, Compilation>> finished;  ///< the latest first, by the hash of what came out
};

Compilations& compilations() {
  static auto* const all = new Compilations;
  return *all;
}

std::span<const char* const> texts(Word list, Word count) {
  return {pointer<const char* const>(list), list == 0 ? 0 : static_cast<std::uint32_t>(count)};
}

void note_success(std::string_view name, const Words& words) {
  constexpr std::size_t most_finished = 64;
  auto& [mutex, programs, finished] = compilations();
  const std::lock_guard lock(mutex);
  if (name == "nvrtcCreateProgram") {
    Compilation& program = programs[*pointer<Word>(words[0])] = {pointer<char>(words[1])};
    for (std::size_t i = 0; const char* header : texts(words[4], words[3]))
      program.headers.emplace_back(texts(words[5], words[3])[i++], header);
  } else if (name == "nvrtcCompileProgram") {
    std::string& options = programs[words[0]].options = {};
    for (const char* option : texts(words[2], words[1]))
      options.append(options.empty() ? "" : " ").append(option);
  } else if (const auto image = readable_image(pointer<char>(words[1]))) {
    finished.emplace_front(hash_chunk(image->data(), image->size()), programs[words[0]]);
    finished.resize(std::min(finished.size(), most_finished));
  }
}

}  // namespace

std::optional<std::string_view> readable_image(const char* image) {
  const auto size = cuda::image_size(image, [&, known = Word{0}](Word wanted) mutable {
    if (wanted > known && readable_now(word(image) + known, wanted - known)) known = wanted;
    return wanted <= known;
  });
  return size ? std::optional(std::string_view(image, *size)) : std::nullopt;
}

Word intercept_nvrtc(const Route& route, const Words& words) {
  const std::string_view name = route.name;
  if (name == "nvrtcDestroyProgram") {
    const std::lock_guard lock(compilations().mutex);
    if (words[0] != 0) compilations().programs.erase(*pointer<Word>(words[0]));
  }
  const Word status = invoke(route.function, words);
  if (static_cast<int>(status) == 0 && name != "nvrtcDestroyProgram") note_success(name, words);
  return status;
}

void add_nvrtc_origin(layer::Channel& channel, layer::Payload& message, std::string_view image) {
  auto& [mutex, programs, finished] = compilations();
  const std::lock_guard lock(mutex);
  const ChunkId hash = finished.empty() ? ChunkId() : hash_chunk(image.data(), image.size());
  const auto found = std::ranges::find(finished, hash, &std::pair<ChunkId, Compilation>::first);
  if (found == finished.end()) return message.add(Tag::null);
  const auto add_text = [&](const std::string& text) {
    channel.add_data(message, word(text.data()), Extent::linear(text.size()), layer::Chunking::as_source);
  };
  auto headers = found->second.headers;
  // A trace's headers must stay inside their folder.
  std::erase_if(headers, [](const auto& header) {
    return header.first.empty() || header.first.starts_with('/') ||
           header.first.find("..") != std::string::npos;
  });
  message.add(Tag::list, 3);
  add_text(found->second.source);
  message.add_bytes(found->second.options);
  message.add(Tag::list, 1);
  message.add(Tag::list, headers.size());
  for (const auto& [name, text] : headers) {
    message.add(Tag::list, 2);
    message.add_bytes(name);
    add_text(text);
  }
}

}  // namespace clrepro::cuda_layer

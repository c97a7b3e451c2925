#include "model/cuda/packed_images.h"

#include <zstd.h>

#include "format/limits.h"

namespace clrepro::cuda {
namespace {

using namespace std::string_view_literals;
using Symbols = std::set<std::string, std::less<>>;

// Machine code of sm_70 and later. The assembler pads each kernel with the second instruction.
constexpr auto exit_instruction = "\x4d\x79\0\0\0\0\0\0\0\0\x80\x03\0\xea\x0f\0"sv;
constexpr auto no_operation = "\x18\x79\0\0\0\0\0\0\0\0\0\0\0\xc0\x0f\0"sv;

std::optional<std::string> emptied_cubin(std::string_view cubin, const Symbols& needed) {
  // With dynamic parallelism, a kernel may launch one that the host never names.
  if (section_of_cubin(cubin, ".strtab").find("LaunchDevice") != std::string_view::npos) return std::nullopt;
  std::string emptied(cubin);
  for (const auto& [symbol, code] : kernels_of_cubin(cubin)) {
    const bool has_known_instructions =
        code.ends_with(no_operation) && code.size() % no_operation.size() == 0;
    if (needed.contains(symbol) || !has_known_instructions) continue;
    char* const begin = emptied.data() + (code.data() - cubin.data());
    for (std::size_t at = 0; at < code.size(); at += no_operation.size())
      (at == 0 ? exit_instruction : no_operation).copy(begin + at, no_operation.size());
  }
  return emptied == cubin ? std::nullopt : std::optional(std::move(emptied));
}

std::optional<std::string> packed_with_zstd(std::string_view bytes) {
  constexpr int level = 9;
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), level);
  return ZSTD_isError(size) != 0 ? std::nullopt : std::optional(packed.substr(0, size));
}

}  // namespace

std::optional<std::string> unpacked(const PartContents& contents) {
  const auto& [packing, bytes, size] = contents;
  if (packing == PartContents::Packing::lz4 || size > max_whole_size) return std::nullopt;
  if (packing == PartContents::Packing::none) return std::string(bytes);
  std::string whole(size, '\0');
  if (ZSTD_isError(ZSTD_decompress(whole.data(), whole.size(), bytes.data(), bytes.size())) != 0)
    return std::nullopt;
  return whole;
}

std::optional<std::string> with_other_kernels_emptied(std::string_view image, const Symbols& needed) {
  const auto parts = parts_of(image);
  if (!parts || parts->size() != 1 || parts->front().is_ptx) return std::nullopt;
  if (file_ending(image) == "cubin") return emptied_cubin(image, needed);
  const PartContents contents = contents_of(parts->front());
  const auto cubin = unpacked(contents);
  auto emptied = cubin ? emptied_cubin(*cubin, needed) : std::nullopt;
  if (emptied && contents.packing == PartContents::Packing::zstd) emptied = packed_with_zstd(*emptied);
  if (!emptied) return std::nullopt;
  return fatbin_with_contents(image, parts->front(), *emptied);
}

}  // namespace clrepro::cuda

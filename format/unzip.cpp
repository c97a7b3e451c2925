#include "format/unzip.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <minizip/unzip.h>

#include <array>
#include <memory>

#include "format/limits.h"

namespace clrepro {

Descriptor unzip_trace(const std::filesystem::path& zip) {
  const auto refusal = [&](std::string_view cause) {
    return Error(fmt::format("{} {}", zip.string(), cause));
  };
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(zip.c_str()), unzClose);
  if (!archive) throw refusal("is a damaged zip; get another copy");
  for (int found = unzGoToFirstFile(archive.get()); found == UNZ_OK; found = unzGoToNextFile(archive.get())) {
    std::array<char, 1024> name{};
    unzGetCurrentFileInfo64(archive.get(), nullptr, name.data(), name.size() - 1, nullptr, 0, nullptr, 0);
    if (!std::string_view(name.data()).ends_with(".cltrace") || unzOpenCurrentFile(archive.get()) != UNZ_OK)
      continue;

    const ScratchFolder scratch;
    Descriptor file = open_file(scratch.path() / "trace", O_RDWR | O_CREAT);
    // A trace is compressed already, so it hardly grows.
    const std::uint64_t limit = std::min(max_zipped_size, 16 * std::filesystem::file_size(zip) + (1U << 20));
    std::array<char, 65536> piece;
    std::uint64_t total = 0;
    int size = 0;
    while ((size = unzReadCurrentFile(archive.get(), piece.data(), piece.size())) > 0) {
      total += size;
      if (total > limit)
        throw refusal("expands more than a ticket can; if you trust it, unzip it and name the trace");
      write_all(file.get(), {piece.data(), static_cast<std::size_t>(size)}, scratch.path().string());
    }
    if (size < 0 || unzCloseCurrentFile(archive.get()) != UNZ_OK)
      throw refusal("is a damaged zip; get another copy");
    return file;
  }
  throw refusal("holds no .cltrace file, so it is not a clrepro ticket");
}

}  // namespace clrepro

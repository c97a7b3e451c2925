#include "format/unzip.h"

#include <fmt/core.h>
#include <minizip/unzip.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "base/streams.h"
#include "format/limits.h"
#include "format/trace_input.h"

namespace clrepro {
namespace {

/// `read` fills a piece and gives its size, until that is not positive.
Descriptor expand(const Descriptor& packed, const std::string& name,
                  const std::function<int(char*, unsigned)>& read) {
  Descriptor file = temporary_file();
  // A trace is compressed already, so it hardly grows.
  const std::uint64_t limit = std::min(max_zipped_size, 16 * size_of(packed) + (1U << 20));
  std::array<char, 65536> piece;
  std::uint64_t total = 0;
  for (int size = 0; (size = read(piece.data(), piece.size())) > 0;) {
    total += size;
    if (total > limit)
      throw Error(name + " expands more than a ticket can; if you trust it, unpack it and name the trace");
    write_all(file.get(), {piece.data(), static_cast<std::size_t>(size)}, "the unpacked " + name);
  }
  return file;
}

/// Makes the wanted entry the current one.
bool find_entry(unzFile archive) {
  std::vector<unz64_file_pos> zips;
  for (int found = unzGoToFirstFile(archive); found == UNZ_OK; found = unzGoToNextFile(archive)) {
    std::array<char, 1024> text{};
    unzGetCurrentFileInfo64(archive, nullptr, text.data(), text.size() - 1, nullptr, 0, nullptr, 0);
    const std::string_view entry = text.data();
    if (is_macos_shadow(entry)) continue;
    if (entry.ends_with(".cltrace")) return true;
    if (entry.ends_with(".zip")) unzGetFilePos64(archive, &zips.emplace_back());
  }
  return zips.size() == 1 && unzGoToFilePos64(archive, zips.data()) == UNZ_OK;
}

}  // namespace

Descriptor unzip_trace(const Descriptor& zip, const std::string& name) {
  const std::string damaged = name + " is a damaged zip; get another copy";
  zlib_filefunc64_def access{};
  fill_fopen64_filefunc(&access);
  access.zopen64_file = [](void*, const void* file, int) -> void* {
    return ::fdopen(duplicate_at_start(*static_cast<const Descriptor*>(file)), "rb");
  };
  const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen2_64(&zip, &access), unzClose);
  if (!archive) throw Error(damaged);
  if (!find_entry(archive.get()))
    throw Error(name +
                " holds no .cltrace file: it is not a clrepro ticket, or one that leaves its trace out");
  unz_file_info64 entry{};
  unzGetCurrentFileInfo64(archive.get(), &entry, nullptr, 0, nullptr, 0, nullptr, 0);
  if ((entry.flag & 1) != 0 || (entry.compression_method != 0 && entry.compression_method != Z_DEFLATED))
    throw Error(name + " is encrypted, or packed in a way that clrepro cannot read; unzip it");
  if (unzOpenCurrentFile(archive.get()) != UNZ_OK) throw Error(damaged);
  int last = 0;
  Descriptor file = expand(zip, name, [&](char* piece, unsigned room) {
    return last = unzReadCurrentFile(archive.get(), piece, room);
  });
  if (last < 0 || unzCloseCurrentFile(archive.get()) != UNZ_OK) throw Error(damaged);
  return file;
}

Descriptor gunzip(const Descriptor& packed, const std::string& name) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzdopen(duplicate_at_start(packed), "rb"), gzclose);
  if (!stream) throw system_error("cannot read " + name);
  Descriptor file =
      expand(packed, name, [&](char* piece, unsigned room) { return gzread(stream.get(), piece, room); });
  if (read_head(file, 1).empty()) throw Error(name + " is a damaged or empty gzip file; get another copy");
  return file;
}

}  // namespace clrepro

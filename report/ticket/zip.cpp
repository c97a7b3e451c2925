#include "report/ticket/zip.h"

#include <minizip/zip.h>

#include <array>
#include <fstream>
#include <memory>
#include <set>

#include "base/files.h"

namespace clrepro {
namespace {

bool add_entry(zipFile archive, const std::filesystem::path& file, const std::string& name) {
  constexpr unsigned long made_on_unix = 3 << 8;
  constexpr unsigned long utf8_name = 1 << 11;
  constexpr int default_memory_level = 8;
  const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}, .external_fa = 0100644UL << 16};
  const std::uint64_t size = std::filesystem::file_size(file);
  // A trace is compressed already.
  const int level = name.ends_with(".cltrace") ? Z_NO_COMPRESSION
                    : size > (4 << 20)         ? Z_BEST_SPEED
                                               : Z_BEST_COMPRESSION;
  if (zipOpenNewFileInZip4_64(archive, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                              level == Z_NO_COMPRESSION ? 0 : Z_DEFLATED, level, 0, -MAX_WBITS,
                              default_memory_level, Z_DEFAULT_STRATEGY, nullptr, 0, made_on_unix, utf8_name,
                              size >= 0xf0000000 ? 1 : 0) != ZIP_OK)
    return false;
  std::ifstream in(file, std::ios::binary);
  std::array<char, 65536> piece;
  while (in.read(piece.data(), piece.size()).gcount() > 0)
    if (zipWriteInFileInZip(archive, piece.data(), in.gcount()) != ZIP_OK) return false;
  return in.eof() && zipCloseFileInZip(archive) == ZIP_OK;
}

}  // namespace

void zip_folder(const std::filesystem::path& folder, const std::filesystem::path& zip) {
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
    if (entry.is_regular_file()) files.insert(entry.path());
  const auto close = [](zipFile archive) { return zipClose(archive, nullptr); };
  std::unique_ptr<void, decltype(close)> archive(zipOpen64(zip.string().c_str(), APPEND_STATUS_CREATE));
  bool sound = archive != nullptr;
  for (const auto& file : files)
    sound = sound && add_entry(archive.get(), file, file.lexically_relative(folder).generic_string());
  if (!sound || close(archive.release()) != ZIP_OK) throw system_error("cannot write the ticket");
}

}  // namespace clrepro

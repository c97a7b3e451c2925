#include "base/append_file.h"

#include <fcntl.h>

namespace clrepro {

AppendFile::AppendFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open_file(path_, O_RDWR | O_CREAT | O_APPEND)) {}

bool AppendFile::try_lock() { return clrepro::try_lock(file_, Lock::exclusive); }

void AppendFile::truncate(std::size_t size) { truncate_file(file_, size, path_.string()); }

void AppendFile::append(std::string_view bytes) { write_all(file_.get(), bytes, path_.string()); }

void AppendFile::sync() { sync_file(file_, path_.string()); }

}  // namespace clrepro

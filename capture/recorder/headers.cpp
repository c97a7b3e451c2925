#include "capture/recorder/headers.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/files.h"
#include "model/programs/options.h"
#include "source/directives.h"
#include "source/macros.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t largest_header = std::uintmax_t{64} << 20;

std::optional<std::string> spelled_name(std::string_view operand) {
  const bool is_name = operand.size() > 2 && ((operand.front() == '"' && operand.back() == '"') ||
                                              (operand.front() == '<' && operand.back() == '>'));
  return is_name ? std::optional(std::string(operand.substr(1, operand.size() - 2))) : std::nullopt;
}

class HeaderSearch {
 public:
  explicit HeaderSearch(const WorkingFolder& folder) : folder_(folder.path) {
    if (folder.first) path_.push_back(folder_);
  }

  void read_options(std::string_view options) {
    std::vector<std::string> words = split_options(options);
    for (const std::string& word : words)
      if (const auto folder = include_folder(word)) path_.push_back(folder_ / path_from(*folder));
    for (std::string& definition : definitions_in(options)) {
      macros_.define(definition);
      // Some drivers take the quotes off a value, and some leave them.
      std::erase(definition, '"');
      macros_.define(definition);
    }
    path_.push_back(folder_);
    result.options = options;
    result.includes.found_by_options =
        std::ranges::none_of(words, [](const std::string& word) { return word.starts_with("-include "); });
    for (const std::string& word : words)
      if (word.starts_with("-include "))
        if (const auto file = locate(option_operand(word, "-include"), {}))
          result.options.replace(std::min(result.options.find(word), result.options.size()), word.size(),
                                 "-include " + store(*file, ""));
  }

  /// `name` is empty for the program itself.
  void scan(std::string_view text, const std::string& name, const fs::path& place) {
    for (const Directive& directive : find_directives(text)) {
      if (directive.name == "define") macros_.define(directive.rest);
      if (directive.name == "include") follow(directive.rest, name, place);
    }
  }

  GatheredHeaders result;
  const std::map<std::string, std::string>* embedded = nullptr;

 private:
  std::optional<fs::path> locate(const std::string& spelling, const fs::path& beside) const {
    std::vector<fs::path> folders = path_;
    if (!beside.empty()) folders.insert(folders.begin(), beside);
    std::error_code error;
    for (const fs::path& folder : folders)
      if (fs::path file = folder / path_from(spelling); fs::is_regular_file(file, error) &&
                                                        fs::file_size(file, error) <= largest_header &&
                                                        std::ifstream(file))
        return file;
    return std::nullopt;
  }

  void follow(const std::string& operand, const std::string& name, const fs::path& place) {
    bool named = false;
    for (const std::string& text :
         spelled_name(operand) ? std::vector{operand} : macros_.expansions(operand)) {
      const auto spelling = spelled_name(text);
      named = named || spelling;
      const fs::path beside = text.starts_with('"') ? place.parent_path() : fs::path();
      const auto file = spelling && !embedded->contains(*spelling) ? locate(*spelling, beside) : std::nullopt;
      if (!file) continue;
      const fs::path base = !beside.empty() && *file == beside / path_from(*spelling)
                                ? fs::path(name).parent_path()
                                : fs::path();
      const std::string wanted =
          stays_inside(*spelling) ? (base / *spelling).lexically_normal().generic_string() : "";
      const std::string stored = store(*file, wanted);
      if (stored != wanted) result.includes.redirects.insert({{name, operand}, stored});
      if (stored != wanted || *file == folder_ / path_from(*spelling))
        result.includes.found_by_options = false;
    }
    if (!named) result.unresolved.push_back(operand);
  }

  /// A file has one name however it is reached, which keeps `#pragma once` working.
  std::string store(const fs::path& file, const std::string& wanted) {
    const auto [known, is_new] = names_.insert({fs::canonical(file), wanted});
    std::string& name = known->second;
    if (!is_new) return name;
    auto& headers = result.includes.headers;
    std::string plain = file.filename().string();
    std::ranges::replace_if(plain, [](unsigned char c) { return c <= ' ' || c == '"' || c == '\\'; }, '_');
    for (int attempt = 1; name.empty() || headers.contains(name); ++attempt)
      name = attempt == 1 ? plain : fmt::format("{}_{}", attempt, plain);
    scan(headers[name] = read_file(file), name, file);
    return name;
  }

  fs::path folder_;
  std::vector<fs::path> path_;
  Macros macros_;
  std::map<fs::path, std::string> names_;
};

}  // namespace

GatheredHeaders gather_headers(std::string_view source, std::string_view options, const WorkingFolder& folder,
                               const std::map<std::string, std::string>& embedded) {
  HeaderSearch search(folder);
  search.embedded = &embedded;
  search.read_options(options);
  search.scan(source, "", folder.path / "program");
  for (const auto& [name, text] : embedded) search.scan(text, name, {});
  return std::move(search.result);
}

}  // namespace clrepro

// The part of ptx_machine.h that reads PTX.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ptx_machine.h"

namespace ptx_machine {
namespace {

using Words = std::vector<std::string>;

/// Split at blanks and commas. Each of `;{}()[]=:` and the end of a line is a word of its own.
Words words_of(const std::string& text) {
  Words words;
  for (std::size_t at = 0; at < text.size();) {
    if (text.compare(at, 2, "//") == 0) at = std::min(text.find('\n', at), text.size() - 1);
    const std::size_t end =
        text[at] == '"' ? text.find('"', at + 1) + 1 : text.find_first_of(" \t\r,+;{}()[]=:\n", at);
    const std::size_t size = std::max<std::size_t>(std::min(end, text.size()) - at, 1);
    if (std::string_view(" \t\r,+").find(text[at]) == std::string_view::npos)
      words.push_back(text.substr(at, size));
    at += size;
  }
  return words;
}

Type type_named(const std::string& name) {
  return {name[0], static_cast<unsigned>(std::atoi(name.c_str() + 1))};
}

bool is_type(const std::string& name) {
  return name.size() <= 3 && name.find_first_of("bsuf") == 0 && type_named(name).bits >= 8;
}

class Loader {
 public:
  explicit Loader(const std::string& text) : words_(words_of(text)) {
    for (std::size_t at = 0; at + 2 < words_.size(); ++at)
      if (words_[at] == ".file") files_[words_[at + 1]] = words_[at + 2].substr(1, words_[at + 2].size() - 2);
  }

  Module load() {
    while (at_ < words_.size()) {
      const std::string& word = words_[at_++];
      if (word == ".entry") entry();
      if (word == ".global" || word == ".shared") variable(word, until(";"));
      if (word == ".func") until(";");
      if (word == ".section") until("}");
    }
    return std::move(module_);
  }

 private:
  Words until(const std::string& end) {
    Words words;
    for (; at_ < words_.size() && words_[at_] != end; ++at_)
      if (words_[at_] != "\n") words.push_back(words_[at_]);
    if (at_++ >= words_.size()) throw CUDA_ERROR_INVALID_PTX;
    return words;
  }

  void variable(const std::string& space, const Words& words) {
    const auto type = std::ranges::find_if(words, [](const auto& word) { return is_type(word.substr(1)); });
    const std::size_t element = type_named(type->substr(1)).bits / 8;
    const std::size_t size = element * (words.end() - type > 3 && type[2] == "[" ? std::stoul(type[3]) : 1);
    if (space == ".shared") {
      module_.variables[type[1]] = {shared_memory() + std::exchange(shared_, shared_ + (size + 15) / 16 * 16),
                                    size};
      return;
    }
    auto* bytes = static_cast<char*>(std::calloc(size, 1));
    const auto first = std::ranges::find(words, "{");
    for (std::ptrdiff_t i = 0; i + 2 < words.end() - first; ++i)
      bytes[i * element] = static_cast<char>(std::stoi(first[i + 1]));
    module_.variables[type[1]] = {reinterpret_cast<Bits>(bytes), size};
    note_written(reinterpret_cast<Bits>(bytes), mapped[reinterpret_cast<Bits>(bytes)] = size);
  }

  /// A register begins with dirt that is no valid address.
  std::size_t slot_of(const std::string& name) {
    const auto [known, is_new] = slots_.try_emplace(name, kernel_.values.size());
    if (!is_new) return known->second;
    const bool is_float = name.starts_with("0f") || name.starts_with("0d");
    const bool is_number = name.find_first_of("-0123456789") == 0;
    kernel_.values.push_back(module_.variables.contains(name) ? module_.variables[name].first
                             : is_float                       ? std::stoull(name.substr(2), nullptr, 16)
                             : is_number                      ? std::stoull(name, nullptr, 0)
                             : name.starts_with("%nt") || name.starts_with("%nc") ? 1
                             : name.find('.') != std::string::npos                ? 0
                                                                                  : 0xdead0000beef);
    return known->second;
  }

  void instruction(Words words, const std::string& place) {
    static const Words names = words_of(
        "mov cvta ld st atom cvt setp selp bra ret bar call add sub mul mad fma div rem rcp min max neg abs "
        "sqrt shl shr and or xor not");
    Instruction made{.place = place};
    if (words[0][0] == '@') {
      made.guard = words[0][1] == '!' ? -1 : 1;
      made.predicate = slot_of(words[0].substr(made.guard < 0 ? 2 : 1));
      words.erase(words.begin());
    }
    const std::size_t dot = std::min(words[0].find('.'), words[0].size());
    const auto name = std::ranges::find(names, words[0].substr(0, dot));
    made.code = static_cast<Instruction::Code>(name - names.begin());
    made.modifiers = words[0].substr(dot) + ".";
    if (name == names.end() || made.has("v2") || made.has("v4")) throw CUDA_ERROR_INVALID_PTX;
    made.of_parameter = made.has("param");
    std::string spaced = made.modifiers;
    std::ranges::replace(spaced, '.', ' ');
    Words types = words_of(spaced);
    std::erase_if(types, [](const auto& word) { return !is_type(word); });
    if (!types.empty())
      std::tie(made.type, made.source_type) = std::pair(type_named(types.front()), type_named(types.back()));
    for (std::size_t at = 1; at < words.size(); ++at) {
      if (words[at].find_first_of("()[]") == 0) continue;
      if (at > 2 && words[at - 2] == "[")
        made.operands.back().offset = std::stoull(words[at]);
      else
        made.operands.push_back({slot_of(words[at])});
    }
    kernel_.code.push_back(std::move(made));
  }

  void entry() {
    kernel_ = {.name = words_[at_]};
    slots_.clear();
    for (const char* name : {"%tid.x", "%ntid.x", "%ctaid.x", "%nctaid.x"}) slot_of(name);
    std::size_t size = 0;
    for (const std::string& word : until(")")) {
      if (word[0] == '.' && is_type(word.substr(1))) size = type_named(word.substr(1)).bits / 8;
      if (word[0] == '.' || size == 0) continue;
      slot_of(word);
      kernel_.sizes.push_back(std::exchange(size, 0));
    }
    until("{");
    std::string place;
    for (int depth = 1; depth > 0;) {
      if (at_ + 1 > words_.size()) throw CUDA_ERROR_INVALID_PTX;
      const std::string& word = words_[at_];
      depth += word == "{" ? 1 : word == "}" ? -1 : 0;
      if (word == "{" || word == "}" || word == "\n") {
        ++at_;
      } else if (words_.at(at_ + 1) == ":") {
        const std::size_t label = slot_of(word);
        kernel_.values[label] = kernel_.code.size();
        at_ += 2;
      } else if (word == ".loc") {
        const Words mark = until("\n");
        place = " in " + files_[mark[1]] + ":" + mark[2];
      } else if (const Words words = until(";"); word == ".shared") {
        variable(word, words);
      } else if (word == ".local") {
        kernel_.local_bytes += std::stoi(words.at(words.size() - 2));
      } else if (word[0] != '.') {
        instruction(words, place);
      }
    }
    module_.kernels[kernel_.name] = kernel_;
  }

  const Words words_;
  std::size_t at_ = 0;
  std::map<std::string, std::string> files_;
  Module module_;
  Bits shared_ = 0;
  Kernel kernel_;
  std::map<std::string, std::size_t> slots_;
};

}  // namespace

Module load(const std::string& text) { return Loader(text).load(); }

}  // namespace ptx_machine

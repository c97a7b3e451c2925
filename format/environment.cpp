#include "format/environment.h"

#include <algorithm>
#include <cctype>

#include "base/paths.h"
#include "format/quirks.h"

namespace clrepro {

std::optional<std::string> recorded_value(std::string_view name, std::string_view value) {
  if (!is_quirk(QuirkKind::replayed_variable, name) && !is_quirk(QuirkKind::recorded_variable, name))
    return std::nullopt;
  return without_folders(value);
}

bool may_replay(std::string_view name, std::string_view value) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-,.: ").find(static_cast<char>(c)) != std::string_view::npos;
  };
  const auto is_in_value = [&](const Quirk& quirk) { return value.find(quirk.text) != value.npos; };
  return is_quirk(QuirkKind::replayed_variable, name) && value.size() <= 200 &&
         std::ranges::all_of(value, plain) &&
         std::ranges::none_of(quirks(QuirkKind::unsafe_value), is_in_value);
}

}  // namespace clrepro

#include "source/words.h"

#include <algorithm>
#include <tuple>

namespace clrepro::source {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool ends_line(char c) { return c == '\n' || c == '\r'; }

bool in_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Each of these gives the length of such a thing at the start of `rest`, or zero.

std::size_t continuation(std::string_view rest) {
  const std::size_t mark = rest.starts_with('\\') ? 1 : rest.starts_with("?\?/") ? 3 : 0;
  if (mark == 0) return 0;
  // Compilers forgive blanks before the line's end.
  const std::size_t end = std::min(rest.find_first_not_of(" \t\f\v", mark), rest.size());
  if (end == rest.size() || !ends_line(rest[end])) return 0;
  return end + (rest.substr(end).starts_with("\r\n") ? 2 : 1);
}

std::size_t comment(std::string_view rest) {
  if (rest.starts_with("/*")) {
    const std::size_t close = rest.find("*/", 2);
    return close == npos ? rest.size() : close + 2;
  }
  if (!rest.starts_with("//")) return 0;
  std::size_t at = 2;
  while (at < rest.size() && !ends_line(rest[at]))
    at += std::max<std::size_t>(1, continuation(rest.substr(at)));
  return at;
}

std::size_t blank(std::string_view rest) {
  if (std::string_view(" \t\r\n\f\v").find(rest[0]) != npos) return 1;
  if (rest.starts_with("\xEF\xBB\xBF")) return 3;
  return std::max(continuation(rest), comment(rest));
}

/// One that is not closed ends with its line.
std::size_t literal(std::string_view rest) {
  if (rest[0] != '"' && rest[0] != '\'') return 0;
  std::size_t at = 1;
  while (at < rest.size() && !ends_line(rest[at])) {
    if (rest[at] == rest[0]) return at + 1;
    at += std::max<std::size_t>(rest[at] == '\\' ? 2 : 1, continuation(rest.substr(at)));
  }
  return std::min(at, rest.size());
}

std::size_t directive(std::string_view rest) {
  std::size_t at = 0;
  std::size_t end = 0;
  while (at < rest.size() && !ends_line(rest[at])) {
    const std::size_t skipped = blank(rest.substr(at));
    at += skipped != 0 ? skipped : std::max<std::size_t>(1, literal(rest.substr(at)));
    if (skipped == 0) end = at;
  }
  return end;
}

std::size_t number(std::string_view rest) {
  if (!is_digit(rest[0]) && (rest[0] != '.' || rest.size() < 2 || !is_digit(rest[1]))) return 0;
  std::size_t at = 1;
  const auto signs_exponent = [&] {
    return (rest[at] == '+' || rest[at] == '-') && std::string_view("eEpP").find(rest[at - 1]) != npos;
  };
  while (at < rest.size() && (in_name(rest[at]) || rest[at] == '.' || signs_exponent())) ++at;
  return at;
}

std::size_t name(std::string_view rest) {
  std::size_t at = 0;
  while (at < rest.size() && in_name(rest[at])) {
    ++at;
    const std::size_t joint = continuation(rest.substr(at));
    if (joint != 0 && at + joint < rest.size() && in_name(rest[at + joint])) at += joint;
  }
  return at;
}

std::size_t punctuation(std::string_view rest) {
  if (rest.size() >= 3 && one_of(rest.substr(0, 3), "<<= >>= ...")) return 3;
  const bool pair =
      rest.size() >= 2 &&
      one_of(rest.substr(0, 2), "-> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= ## ::");
  return pair ? 2 : 1;
}

std::pair<WordKind, std::size_t> next_word(std::string_view rest, bool starts_line) {
  if (starts_line && rest[0] == '#') return {WordKind::directive, directive(rest)};
  if (const std::size_t size = literal(rest)) return {WordKind::literal, size};
  if (const std::size_t size = number(rest)) return {WordKind::number, size};
  if (const std::size_t size = name(rest)) return {WordKind::name, size};
  return {WordKind::punctuation, punctuation(rest)};
}

bool is_cxx_type_word(std::string_view name) {
  if (one_of(
          name,
          "void bool char short int long float double signed unsigned struct class union enum typedef "
          "typename auto const constexpr volatile static extern inline size_t ptrdiff_t dim3 half __half "
          "__global__ __device__ __host__ __shared__ __constant__ __managed__ __forceinline__ __noinline__ "
          "__restrict__ __restrict explicit operator public private protected"))
    return true;
  if (name.starts_with('u')) name.remove_prefix(1);
  const std::size_t width = std::min(name.find_first_of("0123456789"), name.size());
  return one_of(name, "int8_t int16_t int32_t int64_t intptr_t") ||
         (one_of(name.substr(0, width), "char short int long longlong float double") &&
          one_of(name.substr(width), "2 3 4"));
}

}  // namespace

void scan(std::string_view source, Directives directives,
          const std::function<void(WordKind, std::string_view)>& visit) {
  for (bool starts_line = true; !source.empty();) {
    if (const std::size_t size = blank(source)) {
      starts_line |= ends_line(source[0]);
      source.remove_prefix(size);
      continue;
    }
    const auto [kind, size] = next_word(source, starts_line && directives == Directives::whole);
    visit(kind, source.substr(0, size));
    starts_line = false;
    source.remove_prefix(size);
  }
}

Text tokenize(std::string_view source, Directives directives) {
  Text text;
  std::size_t taken = 0;
  scan(source, directives, [&](WordKind kind, std::string_view word) {
    const std::size_t begin = word.data() - source.data();
    text.words.push_back({kind, std::string(word), std::string(source.substr(taken, begin - taken))});
    taken = begin + word.size();
  });
  text.tail = source.substr(taken);
  return text;
}

std::vector<std::string_view> split_space(std::string_view space) {
  std::vector<std::string_view> pieces;
  for (; !space.empty(); space.remove_prefix(pieces.back().size()))
    pieces.push_back(space.substr(0, std::max<std::size_t>(blank(space), 1)));
  return pieces;
}

std::string joined(std::string_view word) {
  std::string text;
  while (!word.empty()) {
    const std::size_t joint = continuation(word);
    if (joint == 0) text += word[0];
    word.remove_prefix(std::max<std::size_t>(joint, 1));
  }
  return text;
}

std::string verbatim(const Text& text) {
  std::string source;
  for (const Word& word : text.words) source.append(word.space).append(word.text);
  return source + text.tail;
}

std::vector<std::string> names_in(const Word& directive) {
  std::vector<std::string> names;
  for (Word& word : tokenize(directive.text, Directives::split).words)
    if (word.kind == WordKind::name) names.push_back(std::move(word.text));
  return names;
}

bool one_of(std::string_view text, std::string_view choices) {
  if (text.empty() || text.find(' ') != npos) return false;
  for (std::size_t at = choices.find(text); at != npos; at = choices.find(text, at + 1)) {
    const std::size_t end = at + text.size();
    if ((at == 0 || choices[at - 1] == ' ') && (end == choices.size() || choices[end] == ' ')) return true;
  }
  return false;
}

bool is_type_word(std::string_view name, Dialect dialect) {
  if (dialect == Dialect::cxx) return is_cxx_type_word(name);
  if (name.starts_with("__")) name.remove_prefix(2);
  if (one_of(
          name,
          "void bool signed unsigned struct union enum typedef const volatile restrict static extern inline "
          "kernel global local constant private generic read_only write_only read_write pipe size_t "
          "ptrdiff_t intptr_t uintptr_t sampler_t event_t queue_t clk_event_t ndrange_t reserve_id_t "
          "atomic_int atomic_uint atomic_long atomic_ulong atomic_float atomic_double atomic_flag"))
    return true;
  if (name.starts_with("image") && name.size() > 6 && is_digit(name[5]) && name.ends_with("_t")) return true;
  const std::size_t width = std::min(name.find_first_of("0123456789"), name.size());
  return one_of(name.substr(0, width), "char uchar short ushort int uint long ulong half float double") &&
         (width == name.size() || one_of(name.substr(width), "2 3 4 8 16"));
}

bool is_keyword(std::string_view name) {
  return one_of(name,
                "if else for while do switch case default break continue goto return sizeof __attribute__ "
                "__launch_bounds__ __align__");
}

}  // namespace clrepro::source

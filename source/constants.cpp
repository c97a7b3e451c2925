#include "source/constants.h"

#include <array>
#include <cstdlib>
#include <utility>

namespace clrepro::source {
namespace {

using Result = std::optional<std::int64_t>;

constexpr std::array<std::string_view, 10> binary_levels = {"||",    "&&",        "|",     "^",   "&",
                                                            "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};

Result combine(std::int64_t left, std::string_view sign, std::int64_t right) {
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  if (sign == "/" || sign == "%")
    return right == 0 || right == -1 ? Result() : Result(sign == "/" ? left / right : left % right);
  const std::pair<std::string_view, std::uint64_t> results[] = {{"||", a || b},
                                                                {"&&", a && b},
                                                                {"|", a | b},
                                                                {"^", a ^ b},
                                                                {"&", a & b},
                                                                {"==", a == b},
                                                                {"!=", a != b},
                                                                {"<", left < right},
                                                                {">", left > right},
                                                                {"<=", left <= right},
                                                                {">=", left >= right},
                                                                {"<<", a << (b % 64)},
                                                                {">>", left >> (b % 64)},
                                                                {"+", a + b},
                                                                {"-", a - b},
                                                                {"*", a * b}};
  for (const auto& [known, value] : results)
    if (known == sign) return static_cast<std::int64_t>(value);
  return std::nullopt;
}

class Evaluation {
 public:
  Evaluation(std::span<const Word> words, UnknownNames names) : rest_(words), names_(names) {}

  Result whole() {
    const Result value = choice();
    return rest_.empty() ? value : std::nullopt;
  }

 private:
  std::string_view take(std::string_view choices) {
    if (rest_.empty() || !one_of(rest_.front().text, choices)) return {};
    return std::exchange(rest_, rest_.subspan(1)).front().text;
  }

  Result choice() {
    constexpr unsigned most_choices = 1000;  // which bounds the stack
    if (++choices_ > most_choices) return std::nullopt;
    const Result condition = binary(0);
    if (!condition || take("?").empty()) return condition;
    const Result first = choice();
    const Result second = take(":").empty() ? std::nullopt : choice();
    return *condition != 0 ? first : second;
  }

  Result binary(std::size_t level) {
    if (level == binary_levels.size()) return unary();
    Result left = binary(level + 1);
    for (std::string_view sign; left && !(sign = take(binary_levels[level])).empty();) {
      const Result right = binary(level + 1);
      left = right ? combine(*left, sign, *right) : std::nullopt;
    }
    return left;
  }

  Result unary() {
    std::string signs;
    for (std::string_view sign; !(sign = take("! - + ~")).empty();) signs += sign;
    Result value = primary();
    for (auto sign = signs.rbegin(); value && sign != signs.rend(); ++sign)
      value = *sign == '!'   ? Result(*value == 0)
              : *sign == '~' ? Result(~*value)
                             : combine(0, {&*sign, 1}, *value);
    return value;
  }

  Result primary() {
    if (!take("(").empty()) {
      const Result value = choice();
      return take(")").empty() ? std::nullopt : value;
    }
    if (rest_.empty()) return std::nullopt;
    const Word& word = std::exchange(rest_, rest_.subspan(1)).front();
    if (word.kind == WordKind::name && names_ == UnknownNames::zero) return word.text == "true" ? 1 : 0;
    if (word.kind != WordKind::number) return std::nullopt;
    char* end = nullptr;
    const auto value = static_cast<std::int64_t>(std::strtoull(word.text.c_str(), &end, 0));
    return std::string_view(end).find_first_not_of("uUlL") == std::string_view::npos ? Result(value)
                                                                                     : std::nullopt;
  }

  std::span<const Word> rest_;
  const UnknownNames names_;
  unsigned choices_ = 0;
};

}  // namespace

std::optional<std::int64_t> evaluate(std::span<const Word> words, UnknownNames names) {
  return Evaluation(words, names).whole();
}

}  // namespace clrepro::source

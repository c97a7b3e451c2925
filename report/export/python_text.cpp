#include "report/export/python_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "model/memory/numbers.h"

namespace clrepro::python {
namespace {

constexpr std::size_t most_values = 16;  ///< other than zero, in one buffer

/// The inside of a Python string, which has only printable ASCII and perhaps line ends.
std::string escaped(std::string_view text, bool keeps_lines) {
  std::string inside;
  for (const unsigned char letter : text) {
    const bool is_plain = (letter >= ' ' && letter <= '~') || (keeps_lines && letter == '\n');
    if (letter == '\\' || letter == '"') inside += '\\';
    inside += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\x{:02x}", letter);
  }
  return inside;
}

/// The numbers in which bytes are written: the kernel's own where they fit, else words or bytes.
ElementType type_for(ElementType declared, std::uint64_t bytes) {
  using Sort = ElementType::Sort;
  const bool is_number = declared.sort != Sort::unknown && declared.sort < Sort::signed_fraction;
  if (is_number && bytes % declared.size == 0) return declared;
  return {Sort::unsigned_integer, static_cast<std::uint8_t>(bytes % 4 == 0 ? 4 : 1)};
}

std::string numpy_type(ElementType type) {
  using Sort = ElementType::Sort;
  const char* const stem = type.sort == Sort::floating         ? "float"
                           : type.sort == Sort::signed_integer ? "int"
                                                               : "uint";
  return fmt::format("np.{}{}", stem, 8 * type.size);
}

std::string literal(std::string_view bytes, std::uint64_t index, ElementType type) {
  const std::string text = number_text(bytes, index, type);
  const bool is_word = text.ends_with("nan") || text.ends_with("inf");
  return is_word || text == "-0" ? fmt::format("float(\"{}\")", text) : text;
}

}  // namespace

std::string string(std::string_view text) { return fmt::format("\"{}\"", escaped(text, false)); }

std::string long_string(const std::string& text) {
  return fmt::format("\"\"\"\\\n{}\"\"\"", escaped(without_byte_order_mark(text), true));
}

std::string numbers(std::string_view bytes, ElementType declared) {
  const ElementType type = type_for(declared, bytes.size());
  std::vector<std::string> texts(bytes.size() / type.size);
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = literal(bytes, i, type);
  return texts.size() == 1 ? fmt::format("{}({})", numpy_type(type), texts[0])
                           : fmt::format("np.array([{}], {})", fmt::join(texts, ", "), numpy_type(type));
}

std::string array_lines(std::string_view name, const KernelArgument& argument, std::string_view bytes) {
  const ElementType type = type_for(argument.element, bytes.size());
  std::string lines =
      fmt::format("{} = np.zeros({}, {}){}\n", name, bytes.size() / type.size, numpy_type(type),
                  argument.name.empty() ? "" : "  # " + escaped(argument.name, false));
  std::vector<std::uint64_t> indices;
  std::vector<std::string> values;
  for (std::size_t at = bytes.find_first_not_of('\0'); at != std::string::npos;
       at = bytes.find_first_not_of('\0', (indices.back() + 1) * type.size)) {
    if (indices.size() == most_values)
      throw Error(fmt::format("{} holds more than {} numbers that are not zero", argument_title(argument),
                              most_values));
    indices.push_back(at / type.size);
    values.push_back(literal(bytes, indices.back(), type));
  }
  if (indices.size() == 1) lines += fmt::format("{}[{}] = {}\n", name, indices[0], values[0]);
  if (indices.size() > 1)
    lines += fmt::format("{}[[{}]] = [{}]\n", name, fmt::join(indices, ", "), fmt::join(values, ", "));
  return lines;
}

std::size_t only_launch_of(const Trace& trace) {
  const OutcomeKind kind = trace.metadata.outcome.kind();
  if (kind != OutcomeKind::ok && kind != OutcomeKind::crash && kind != OutcomeKind::api_error)
    throw Error(fmt::format("it would not show a failure of the kind {}", name_of(kind)));
  std::optional<std::size_t> launch;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.row().trait != Trait::launch) return;
    if (launch || call.meaning() != Meaning::launch)
      throw Error("the trace has more than one launch; minimize it first");
    launch = position;
  });
  if (!launch) throw Error("the trace launches no kernel");
  return *launch;
}

}  // namespace clrepro::python

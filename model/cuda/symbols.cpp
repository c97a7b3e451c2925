#include "model/cuda/symbols.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <regex>

#include "format/chunk_store.h"

namespace clrepro::cuda {
namespace {

/// The text without the parts in these brackets.
std::string outside_brackets(std::string_view text, char open, char close) {
  std::string rest;
  int depth = 0;
  for (const char letter : text) {
    depth += letter == open ? 1 : 0;
    if (depth == 0) rest += letter;
    depth -= letter == close && depth > 0 ? 1 : 0;
  }
  return rest;
}

/// The position of its opening parenthesis, or the declaration's size.
std::size_t parameter_list(std::string_view declaration) {
  int depth = 0;
  for (std::size_t at = declaration.size(); declaration.ends_with(')') && at-- > 0;) {
    depth += declaration[at] == ')' ? 1 : declaration[at] == '(' ? -1 : 0;
    if (depth == 0) return at;
  }
  return declaration.size();
}

source::Parameter parameter_of(std::string_view type) {
  constexpr std::size_t longest = 60;
  const std::string plain = type == "c10::Half*"         ? "half*"
                            : type == "c10::Half const*" ? "half const*"
                                                         : outside_brackets(type, '<', '>');
  const source::Tree tree("void f(" + plain + " p) {}", source::Dialect::cxx);
  const auto parsed = parameters_of(tree, tree.declarations.front());
  source::Parameter parameter = parsed.size() == 1 ? parsed.front() : source::Parameter();
  parameter.name.clear();
  parameter.type = type.size() <= longest ? type : plain;
  return parameter;
}

}  // namespace

std::string declaration_of(std::string_view symbol) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  std::string text(demangled ? demangled.get() : symbol);
  for (std::size_t at = 0; (at = text.find(unnamed, at)) != text.npos;) text.erase(at, unnamed.size());
  return text;
}

std::string full_name_of(std::string_view symbol) {
  std::string name = declaration_of(symbol);
  if (name == symbol) return name;
  if (name.starts_with("void ")) name.erase(0, 5);
  return name.erase(parameter_list(name));
}

std::string short_name_of(std::string_view symbol) {
  constexpr std::size_t longest = 100;
  std::string name = full_name_of(symbol);
  if (name == symbol || name.size() <= longest || name.find('<') == name.npos) return name;
  return outside_brackets(name, '<', '>') + "<#" +
         std::to_string(hash_chunk(name.data(), name.size()).low % 1'000'000) + ">";
}

std::string operation_in(std::string_view symbol) {
  constexpr std::size_t longest_searched = 2000;
  const std::string name = full_name_of(symbol).substr(0, longest_searched);
  if (!name.starts_with("at::native::")) return "";
  std::string arguments = name.substr(std::min(name.find('<'), name.size()));
  // These only wrap the operation.
  arguments = std::regex_replace(arguments,
                                 std::regex(R"(gpu_\w+|[AB]?(Unary|Binary)Functor|ReduceOp|launch_\w+)"), "");
  std::smatch match;
  std::regex_search(
      arguments, match,
      std::regex(R"(CUDAFunctor\w*?_(\w+)|\b_*(\w+?)(_kernel\w*|(_out)?_cuda|_functor|Functor|Ops)\b)"));
  return match.empty() ? "" : match[match[1].matched ? 1 : 2].str();
}

bool only_copies(std::string_view kernel, std::string_view operation) {
  return operation == "direct_copy" || kernel.starts_with("at::native::CatArrayBatchedCopy");
}

std::optional<std::vector<source::Parameter>> parameters_in(std::string_view symbol) {
  const std::string declaration = declaration_of(symbol);
  if (declaration == symbol || !declaration.ends_with(')')) return std::nullopt;
  std::vector<source::Parameter> parameters;
  int depth = 0;
  for (std::size_t begin = parameter_list(declaration) + 1, at = begin; at < declaration.size(); ++at) {
    const char letter = declaration[at];
    depth += letter == '<' || letter == '(' ? 1 : letter == '>' || letter == ')' ? -1 : 0;
    if (depth > 0 || (depth == 0 && letter != ',') || at <= begin) continue;
    parameters.push_back(parameter_of(std::string_view(declaration).substr(begin, at - begin)));
    begin = at + 2;
  }
  return parameters;
}

}  // namespace clrepro::cuda

#include "source/preprocessor.h"

#include <filesystem>
#include <set>

#include "base/paths.h"
#include "source/constants.h"
#include "source/directives.h"
#include "source/macros.h"

namespace clrepro::source {
namespace {

class Preprocessor {
 public:
  explicit Preprocessor(const std::map<std::string, std::string>& headers) : headers_(headers) {}

  void read(std::string_view text, const std::string& name, unsigned depth) {
    std::size_t copied = 0;
    for (const Directive& directive : find_directives(text)) {
      emit(text.substr(copied, directive.begin - copied));
      copied = directive.end;
      if (!follow_condition(directive) && active()) obey(directive, name, depth);
    }
    emit(text.substr(copied));
  }

  Macros macros;
  std::string result;

 private:
  struct Branch {
    bool active = false;
    bool decided = false;  ///< no later branch of this condition is taken
  };

  bool active() const { return branches_.empty() || branches_.back().active; }

  void emit(std::string_view text) {
    if (active()) result += macros.expand(text, budget_) + '\n';
  }

  bool holds(const Directive& directive) {
    if (directive.name == "ifdef" || directive.name == "ifndef")
      return macros.has(directive.rest) == (directive.name == "ifdef");
    const std::vector<Word> words = tokenize(directive.rest, Directives::split).words;
    std::string condition;
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (words[at].text != "defined") {
        condition += words[at].space + words[at].text;
        continue;
      }
      const bool bracketed = at + 2 < words.size() && words[at + 1].text == "(";
      const std::size_t name = std::min(at + (bracketed ? 2 : 1), words.size() - 1);
      condition += macros.has(words[name].text) ? " 1 " : " 0 ";
      at = name + (bracketed ? 1 : 0);
    }
    return evaluate(tokenize(macros.expand(condition, budget_), Directives::split).words, UnknownNames::zero)
               .value_or(0) != 0;
  }

  /// False for a directive that is no part of a condition.
  bool follow_condition(const Directive& directive) {
    if (one_of(directive.name, "if ifdef ifndef")) {
      const bool taken = active() && holds(directive);
      branches_.push_back({taken, taken || !active()});
    } else if (one_of(directive.name, "elif else") && !branches_.empty()) {
      Branch& branch = branches_.back();
      branch.active = !branch.decided && (directive.name == "else" || holds(directive));
      branch.decided |= branch.active;
    } else if (directive.name == "endif" && !branches_.empty()) {
      branches_.pop_back();
    } else {
      return false;
    }
    return true;
  }

  void obey(const Directive& directive, const std::string& name, unsigned depth) {
    constexpr unsigned deepest_include = 32;
    if (directive.name == "define") macros.redefine(directive.rest);
    if (directive.name == "undef") macros.undefine(directive.rest);
    if (directive.name == "pragma" && directive.rest == "once") once_.insert(name);
    if (directive.name == "pragma") result += "#pragma " + directive.rest + '\n';
    if (directive.name != "include" || directive.rest.size() < 2 || depth == deepest_include) return;
    const std::string operand = directive.rest.substr(1, directive.rest.size() - 2);
    auto header = headers_.find(name_beside(name, operand));
    if (header == headers_.end()) header = headers_.find(operand);
    if (header == headers_.end() || once_.contains(header->first)) return;
    budget_ -= static_cast<long>(header->second.size() / 8 + 1);
    if (budget_ > 0) read(header->second, header->first, depth + 1);
  }

  const std::map<std::string, std::string>& headers_;
  std::vector<Branch> branches_;
  std::set<std::string> once_;
  long budget_ = 20'000'000;  ///< words, since a few lines can expand to any size
};

}  // namespace

std::string expand(std::string_view text, const std::vector<std::string>& definitions,
                   const std::map<std::string, std::string>& headers) {
  Preprocessor preprocessor(headers);
  // Programs ask for these to choose between a float and a double, and most devices have them.
  for (const char* usual :
       {"__OPENCL_VERSION__ 120", "__OPENCL_C_VERSION__ 120", "CL_VERSION_1_1 110", "CL_VERSION_1_2 120",
        "CL_VERSION_2_0 200", "__ENDIAN_LITTLE__ 1", "cl_khr_fp64 1"})
    preprocessor.macros.redefine(usual);
  for (const std::string& definition : definitions) preprocessor.macros.redefine(definition);
  preprocessor.read(text, "", 0);
  return std::move(preprocessor.result);
}

}  // namespace clrepro::source

#include "source/preprocessor.h"

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "source/constants.h"
#include "source/directives.h"
#include "source/macros.h"

namespace clrepro::source {
namespace {

/// Whether a driver may define this name: the language's own macros, and those that vendors add.
bool may_be_drivers(std::string_view name) {
  constexpr std::array prefixes = {"_",     "cl_",   "CL_",    "CLK_",  "FP_",   "FLT_",
                                   "DBL_",  "HALF_", "M_",     "CHAR_", "SHRT_", "INT_",
                                   "UINT_", "LONG_", "ULONG_", "POCL",  "LLVM_", "NV_"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); }) &&
         !one_of(name, "__cplusplus __CUDACC__ __CUDA_ARCH__ __HIPCC__ _MSC_VER _WIN32");
}

class Preprocessor {
 public:
  Preprocessor(const std::map<std::string, std::string>& headers, const DriverMacros& driver)
      : headers_(headers), lists_extensions_(driver.lists_extensions), versions_(driver.versions) {
    assume_version(usual_version);
    for (const std::string& definition : driver.guessed) {
      macros_.redefine(definition);
      guessed_.insert(name_in(definition));
    }
    for (const std::string& definition : driver.known) define(definition);
  }

  void define(const std::string& definition) {
    macros_.redefine(definition);
    guessed_.erase(name_in(definition));
    if (!guess_in(definition.substr(name_in(definition).size())).empty())
      guessed_.insert(name_in(definition));
  }

  void read(std::string_view text, const std::string& name, unsigned depth) {
    std::size_t copied = 0;
    const std::vector<Directive> directives = find_directives(text);
    for (std::size_t at = 0; at < directives.size(); ++at) {
      const Directive& directive = directives[at];
      emit(text.substr(copied, directive.begin - copied));
      copied = directive.end;
      // An include guard, or a default for a macro, leaves the same result whatever the driver defines.
      const bool is_guard = at + 1 < directives.size() && directives[at + 1].name == "define" &&
                            (directive.name == "ifndef" || directive.rest.starts_with('!')) &&
                            directive.rest.find(name_in(directives[at + 1].rest)) != std::string::npos;
      if (follow_condition(directive, is_guard)) continue;
      if (directive.name != "pragma" && directive.name != "error") note_dependence();
      if (active()) obey(directive, name, depth);
    }
    emit(text.substr(copied));
  }

  Expanded result;

 private:
  struct Branch {
    bool active = false;
    bool decided = false;  ///< no later branch of this condition is taken
    std::string guess;     ///< the macro by which this branch was taken or not, if that was a guess
  };

  static constexpr const char* usual_version = " 120";

  void assume_version(const char* value) {
    for (const std::string& name : versions_) macros_.redefine(name + value);
  }

  /// A version macro by whose value the condition holds or not; empty if it makes no difference.
  std::string deciding_version(const Directive& directive) {
    const bool usually_holds = holds(directive);
    bool differs = false;
    for (const char* value : {" 200", " 300", usual_version}) {
      assume_version(value);
      differs |= holds(directive) != usually_holds;
    }
    if (!differs) return "";
    const auto named = std::ranges::find_if(
        versions_, [&](const std::string& name) { return directive.rest.find(name) != std::string::npos; });
    return named == versions_.end() ? versions_.front() : *named;
  }

  static std::string name_in(std::string_view definition) {
    return std::string(definition.begin(), std::ranges::find_if_not(definition, is_word_letter));
  }

  /// The first name in the text that may be the driver's macro, with a value that is not known; or nothing.
  std::string guess_in(std::string_view text) const {
    for (const Word& word : tokenize(text, Directives::split).words) {
      const bool is_absent_extension = lists_extensions_ && word.text.starts_with("cl_");
      const bool is_unknown = word.kind == WordKind::name && !macros_.has(word.text) &&
                              may_be_drivers(word.text) && !is_absent_extension;
      if (is_unknown || guessed_.contains(word.text)) return word.text;
    }
    return "";
  }

  /// Code or a definition stands here, in a branch that is taken or not.
  void note_dependence() {
    if (result.guess.empty() && !branches_.empty()) result.guess = branches_.back().guess;
  }

  bool active() const { return branches_.empty() || branches_.back().active; }

  void emit(std::string_view text) {
    if (!branches_.empty() && !branches_.back().guess.empty() && !tokenize(text).words.empty())
      note_dependence();
    if (active()) result.text += macros_.expand(text, budget_) + '\n';
  }

  bool holds(const Directive& directive) {
    if (directive.name == "ifdef" || directive.name == "ifndef")
      return macros_.has(directive.rest) == (directive.name == "ifdef");
    const std::vector<Word> words = tokenize(directive.rest, Directives::split).words;
    std::string condition;
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (words[at].text != "defined") {
        condition += words[at].space + words[at].text;
        continue;
      }
      const bool bracketed = at + 2 < words.size() && words[at + 1].text == "(";
      const std::size_t name = std::min(at + (bracketed ? 2 : 1), words.size() - 1);
      condition += macros_.has(words[name].text) ? " 1 " : " 0 ";
      at = name + (bracketed ? 1 : 0);
    }
    return evaluate(tokenize(macros_.expand(condition, budget_), Directives::split).words, UnknownNames::zero)
               .value_or(0) != 0;
  }

  /// False for a directive that is no part of a condition.
  bool follow_condition(const Directive& directive, bool is_guard) {
    const auto guess = [&] {
      std::string name = guess_in(directive.rest);
      if (!name.empty() || !one_of(directive.name, "if elif")) return name;
      return versions_.empty() ? "" : deciding_version(directive);
    };
    if (one_of(directive.name, "if ifdef ifndef")) {
      const bool taken = active() && holds(directive);
      std::string doubt = branches_.empty() ? "" : branches_.back().guess;
      if (doubt.empty() && active() && !is_guard) doubt = guess();
      branches_.push_back({taken, taken || !active(), std::move(doubt)});
    } else if (one_of(directive.name, "elif else") && !branches_.empty()) {
      Branch& branch = branches_.back();
      if (!branch.decided && branch.guess.empty()) branch.guess = guess();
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
    if (directive.name == "define") define(directive.rest);
    if (directive.name == "undef") macros_.undefine(directive.rest);
    if (directive.name == "pragma" && directive.rest == "once") once_.insert(name);
    if (directive.name == "pragma") result.text += "#pragma " + directive.rest + '\n';
    if (directive.name != "include" || directive.rest.size() < 2 || depth == deepest_include) return;
    const std::string operand = directive.rest.substr(1, directive.rest.size() - 2);
    auto header = headers_.find(name_beside(name, operand));
    if (header == headers_.end()) header = headers_.find(operand);
    if (header == headers_.end() || once_.contains(header->first)) return;
    budget_ -= static_cast<long>(header->second.size() / 8 + 1);
    if (budget_ > 0) read(header->second, header->first, depth + 1);
  }

  const std::map<std::string, std::string>& headers_;
  const bool lists_extensions_;
  const std::vector<std::string> versions_;
  Macros macros_;
  std::set<std::string> guessed_;  ///< the macros whose values are guesses, or are made of them
  std::vector<Branch> branches_;
  std::set<std::string> once_;
  long budget_ = 20'000'000;  ///< words, since a few lines can expand to any size
};

}  // namespace

Expanded expand(std::string_view text, const std::vector<std::string>& definitions,
                const std::map<std::string, std::string>& headers, const DriverMacros& driver) {
  Preprocessor preprocessor(headers, driver);
  for (const std::string& definition : definitions) preprocessor.define(definition);
  preprocessor.read(text, "", 0);
  return std::move(preprocessor.result);
}

}  // namespace clrepro::source

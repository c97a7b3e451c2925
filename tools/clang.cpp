#include "tools/clang.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "model/programs/options.h"
#include "source/parameters.h"
#include "tools/sandbox.h"

namespace clrepro {
namespace {

constexpr Seconds limit{60};

constexpr std::array undefined_warnings = {"uninitialized",
                                           "conditional-uninitialized",
                                           "return-type",
                                           "implicit-int",
                                           "array-bounds",
                                           "division-by-zero",
                                           "shift-count-overflow",
                                           "shift-count-negative",
                                           "null-dereference",
                                           "int-conversion",
                                           "format",
                                           "incompatible-pointer-types",
                                           "unsequenced",
                                           "infinite-recursion",
                                           "integer-overflow",
                                           "zero-length-array",
                                           "return-stack-address",
                                           "undefined-internal",
                                           "undefined-inline",
                                           "excess-initializers",
                                           "nonnull",
                                           "implicit-function-declaration"};
constexpr std::array pointless_warnings = {"unused-value", "unused-comparison", "missing-declarations"};

constexpr const char* stricter_printf =
    "#if __OPENCL_C_VERSION__ >= 120 && !defined(printf)\n"
    "int printf(__constant const char*, ...) __attribute__((nonnull(1)));\n#endif\n";

/// Passes on only the options that change what the source means.
void add_options(std::string_view options, std::vector<std::string>& argv) {
  for (std::string option : portable_options(options)) {
    if (option.starts_with("-D") || option.starts_with("-U")) {
      std::erase(option, '"');
      argv.push_back(option.substr(0, 2) +
                     option.substr(std::min(option.find_first_not_of(' ', 2), option.size())));
    } else if (option.starts_with("-include ")) {
      argv.insert(argv.end(), {"-include", option.substr(option.find(' ') + 1)});
    } else if (option.starts_with("-cl-std=") || option == "-cl-fast-relaxed-math" ||
               option == "-cl-single-precision-constant") {
      argv.push_back(option);
    }
  }
}

Finished run_clang(const std::filesystem::path& clang, const SourceProgram& program,
                   const std::string& prelude, std::vector<std::string> argv) {
  const ScratchFolder folder;
  for (const auto& [name, text] : program.includes.headers) {
    std::filesystem::create_directories((folder.path() / name).parent_path());
    write_file(folder.path() / name, apply_redirects(text, name, program.includes));
  }
  argv.insert(argv.begin(), {clang.string(), "-target", "spir64", "-x", "cl", "-cl-std=CL1.2", "-I."});
  if (!prelude.empty()) {
    write_file(folder.path() / "clrepro-prelude.h", prelude);
    argv.insert(argv.end(), {"-include", "clrepro-prelude.h"});
  }
  add_options(program.options, argv);
  argv.insert(argv.end(), {"-fno-crash-diagnostics", "-"});
  return run_tool(confined({.argv = std::move(argv), .folder = folder.path()}, {.writable = {folder.path()}}),
                  apply_redirects(program.source, "", program.includes), limit);
}

}  // namespace

std::optional<std::filesystem::path> find_clang() {
  return find_program({"clang", "clang-23", "clang-22", "clang-21", "clang-20", "clang-19", "clang-18",
                       "clang-17", "clang-16", "clang-15", "clang-14"});
}

std::vector<Diagnostic> diagnose(const std::filesystem::path& clang, const SourceProgram& program) {
  std::vector<std::string> argv = {"-fsyntax-only", "-fno-caret-diagnostics", "-ferror-limit=3",
                                   "-Wno-everything"};
  for (const char* warning : undefined_warnings) argv.push_back(std::string("-W") + warning);
  for (const char* warning : pointless_warnings) argv.push_back(std::string("-W") + warning);
  const Finished finished = run_clang(clang, program, stricter_printf, std::move(argv));

  std::vector<Diagnostic> diagnostics;
  std::istringstream lines(finished.err);
  for (std::string line; std::getline(lines, line);) {
    constexpr std::string_view own = "<stdin>:";
    const auto number =
        static_cast<unsigned>(line.starts_with(own) ? std::strtoul(&line[own.size()], nullptr, 10) : 0);
    const std::size_t flag = line.rfind(" [-W");
    if (const std::size_t at = line.find("error: "); at != std::string::npos && !finished.succeeded()) {
      diagnostics.push_back({"", line.substr(at + 7), number});
    } else if (const std::size_t from = line.find("warning: "); from < flag && line.ends_with(']')) {
      const std::string kind = line.substr(flag + 4, line.size() - flag - 5);
      diagnostics.push_back({kind, line.substr(from + 9, flag - from - 9), number,
                             std::ranges::find(pointless_warnings, kind) == pointless_warnings.end()});
    }
  }
  if (!finished.succeeded() && std::ranges::none_of(diagnostics, &Diagnostic::is_error))
    diagnostics.push_back({"", "clang did not finish"});
  return diagnostics;
}

std::optional<std::string> preprocess(const std::filesystem::path& clang, const SourceProgram& program,
                                      const std::string& prelude) {
  Finished finished = run_clang(clang, program, prelude, {"-E", "-P", "-cl-no-stdinc", "-w"});
  return finished.succeeded() ? std::optional(std::move(finished.out)) : std::nullopt;
}

std::optional<std::string> preprocess_fully(const std::filesystem::path& clang,
                                            const SourceProgram& program) {
  Finished finished =
      run_clang(clang, program, "", {"-E", "-cl-no-stdinc", "-imacros", "opencl-c-base.h", "-w"});
  return finished.succeeded() ? std::optional(std::move(finished.out)) : std::nullopt;
}

std::optional<std::string> preprocess_for_device(const std::filesystem::path& clang,
                                                 const SourceProgram& program,
                                                 const source::DriverMacros& device) {
  std::set<std::string_view> names;
  const auto gather_names = [&](std::string_view text) {
    source::scan(text, source::Directives::split,
                 [&](source::WordKind, std::string_view word) { names.insert(word); });
  };
  gather_names(program.source);
  for (const auto& [name, text] : program.includes.headers) gather_names(text);
  const std::vector<std::string> definitions = definitions_in(program.options);
  std::ranges::for_each(definitions, gather_names);

  std::string prelude;
  for (const std::string_view name : names) {
    const std::string_view vendor = name.substr(0, name.find('_', 3));
    if (name.starts_with("CLK_") && !name.starts_with("CLK_NULL"))
      prelude += fmt::format("#ifdef {0}\n#undef {0}\n#define {0} {0}\n#endif\n", name);
    if (device.lists_extensions &&
        source::one_of(vendor, "cl_khr cl_ext cl_amd cl_arm cl_intel cl_nv cl_clang"))
      prelude += fmt::format("#undef {}\n", name);
  }
  for (const std::string& definition : device.known) prelude += fmt::format("#define {}\n", definition);
  Finished finished =
      run_clang(clang, program, prelude, {"-E", "-cl-no-stdinc", "-imacros", "opencl-c-base.h", "-w"});
  return finished.succeeded() ? std::optional(std::move(finished.out)) : std::nullopt;
}

std::string reached_part(const std::string& text, const std::set<std::string>& kernels, bool is_linked) {
  // clang's tree takes up to a thousand bytes for each.
  constexpr std::size_t most_words = 200'000;
  const source::Tree tree(text);
  std::set<const source::Declaration*> reached;
  for (const std::string& name : kernels)
    if (const source::Declaration* kernel = find_definition(tree, name))
      for (const source::Declaration* declaration : reached_by(tree, *kernel)) reached.insert(declaration);
  if (reached.empty() && !is_linked) return "";

  source::Text part = tree.text;
  std::size_t words = part.words.size();
  for (const source::Declaration& function : tree.declarations) {
    if (is_linked || function.parameters.empty() || function.body.empty() || reached.contains(&function))
      continue;
    const source::Range inside = function.body.inside();
    for (std::size_t at = inside.begin; at < inside.end; ++at) std::ranges::fill(part.words[at].text, ' ');
    words -= inside.size();
  }
  if (words > most_words)
    throw Error(fmt::format("the kernels have more than {} tokens", with_commas(most_words)));
  return verbatim(part);
}

std::optional<Json> syntax_tree(const std::filesystem::path& clang, const std::string& text,
                                std::string_view options) {
  const Finished finished =
      run_clang(clang, {.source = text, .options = join_options(without_macros(options))}, "",
                {"-fsyntax-only", "-Xclang", "-ast-dump=json", "-w"});
  return finished.succeeded() ? std::optional(Json::parse(finished.out)) : std::nullopt;
}

void set_preprocessed_source(Draft& draft, const SourceProgram& program, std::string_view text) {
  set_source(draft.edit(program.created), text, draft.store());
  Call& build = draft.edit(*program.built);
  set_options(build, without_macros(program.options));
  build.replace(Role::includes, Null{});
  build.replace(Role::header_names, Null{});
  build.replace_list(Role::headers, {});
}

}  // namespace clrepro

// Build options: their words, and what may be made of a stranger's.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/programs/build_steps.h"

namespace clrepro {

/// One by one, with quotes kept. "-I dir" and "-D name" count as one.
std::vector<std::string> split_options(std::string_view options);
std::string join_options(const std::vector<std::string>& options);
void set_options(Call& build, const std::vector<std::string>& options);
/// Without those that only the preprocessor reads.
std::vector<std::string> without_macros(std::string_view options);
/// What follows `name` in an option such as `-I "a b"`, without its quotes.
std::string option_operand(std::string_view option, std::string_view name);
/// The folder that the option adds to the include path; nothing for any other option.
std::optional<std::string> include_folder(std::string_view option);
/// The -D options, each as it would stand behind "#define".
std::vector<std::string> definitions_in(std::string_view options);

/// The first that lets the compiler round as it likes; empty if there is none.
std::string loose_math_option(std::string_view options);

/// Without those that name files or folders of the recording machine, or that load or write any.
std::vector<std::string> portable_options(std::string_view options);

struct ReplayedOptions {
  std::string text;
  std::vector<std::string> folders;  ///< each must hold the headers
  std::vector<std::string> unsafe;   ///< the options that are left out for that
};
/// The options as they were recorded, quotes and all, with `folder` in place of each include folder. `wanted`
/// may leave others out.
ReplayedOptions replayed_options(std::string_view options, const Includes& includes,
                                 const std::string& folder,
                                 const std::function<bool(const std::string&)>& wanted = {});

}  // namespace clrepro

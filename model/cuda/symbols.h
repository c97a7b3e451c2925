// What the mangled name of a CUDA kernel says.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "source/parameters.h"

namespace clrepro::cuda {

/// The owner of the kernels whose names begin with "triton_".
inline constexpr std::string_view generated_by_torch = "torch.compile";

/// "void add<float>(float*, int)", without anonymous namespaces, whose names differ in each build. A name
/// that is not mangled stays as it is.
std::string declaration_of(std::string_view symbol);

/// "add<float>".
std::string full_name_of(std::string_view symbol);
/// The same, but a framework's template arguments run to thousands of characters, and then a hash stands for
/// them.
std::string short_name_of(std::string_view symbol);

/// What one of PyTorch's general kernels does, by its template arguments: "add", "masked_fill". Empty if they
/// do not say.
std::string operation_in(std::string_view symbol);

/// Whether it is one of PyTorch's kernels for `clone`, `to`, `copy_` or `cat`, by its name and its operation.
bool only_copies(std::string_view kernel, std::string_view operation);

/// They have types, but no names. Nothing for a name that is not mangled.
std::optional<std::vector<source::Parameter>> parameters_in(std::string_view symbol);

}  // namespace clrepro::cuda

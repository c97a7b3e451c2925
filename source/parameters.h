// What a kernel declares: the names and types of its parameters, and the functions that it reaches.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "source/tree.h"

namespace clrepro {

/// One number of a scalar, a vector, or a struct of like members.
struct ElementType {
  enum class Sort : std::uint8_t {
    unknown,
    signed_integer,
    unsigned_integer,
    floating,
    signed_fraction,  ///< a channel of an image that kernels see as a float
    unsigned_fraction,
  };
  Sort sort = Sort::unknown;
  std::uint8_t size = 1;  ///< in bytes
  /// Of the floating-point types that only tensors have.
  enum class Layout : std::uint8_t { standard, bfloat16, e4m3, e5m2 };
  Layout layout = Layout::standard;

  bool operator==(const ElementType&) const = default;
};

namespace source {

enum class Space : std::uint8_t { other, local, constant };

struct Parameter {
  std::string name;
  std::string type;  ///< as it is spelled, with its qualifiers
  /// Of the value, or of what it points to. For a pointer to bytes, the one type that the kernel casts it to.
  ElementType element;
  bool pointer = false;
  bool constant = false;  ///< what it points to
  bool restricted = false;
  bool is_triple = false;  ///< the value, or what it points to, is a vector of three with room for four
  Space space = Space::other;
  std::uint64_t size = 0;  ///< of the value or what it points to, if that is a scalar or a vector; else zero
  // Of a struct, or one that it points to; zero if the layout is not plain.
  std::uint64_t struct_size = 0;
  std::uint64_t unpadded_struct_size =
      0;  ///< with arrays in the place of its vectors, as C on a host may have
};

/// The "add" of "ops::add<float>".
std::string_view unqualified(std::string_view name);
/// The function's definition; null if there is none. The tree must be of text without macros.
const Declaration* find_definition(const Tree& tree, std::string_view name);
std::vector<Parameter> parameters_of(const Tree& tree, const Declaration& kernel);
/// The declaration itself, and all that it names, directly or not.
std::vector<const Declaration*> reached_by(const Tree& tree, const Declaration& kernel);

/// The bytes of the local arrays that the kernel declares, as far as their sizes are plain.
std::uint64_t local_bytes_of(const Tree& tree, const Declaration& kernel);

/// Whether C lets pointers to the two reach the same bytes. True if either is not known.
bool may_alias(ElementType first, ElementType second);

/// Of one of the language's own types, as "float4".
ElementType element_named(std::string_view type);

}  // namespace source
}  // namespace clrepro

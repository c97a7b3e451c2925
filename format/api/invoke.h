// Calls any function of a driver with its arguments as machine words. No function takes a floating-point
// number or a struct by value, so on 64-bit Linux every argument is one word, and the caller may pass spare
// ones.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "format/api/function.h"

namespace clrepro {

using Word = std::uint64_t;
using Words = std::array<Word, max_params>;

static_assert(sizeof(void*) == sizeof(Word), "clrepro runs on 64-bit systems");

template <class T>
Word word(T* pointer) {
  return reinterpret_cast<Word>(pointer);
}
template <class T = void>
T* pointer(Word value) {
  return reinterpret_cast<T*>(value);
}

inline Word invoke(void* function, const Words& words) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return reinterpret_cast<Word (*)(decltype(static_cast<void>(I), Word{})...)>(function)(words[I]...);
  }(std::make_index_sequence<max_params>());
}

/// The words for a driver whose command buffers are older than version 0.9.5.
inline Words without_late_additions(const Function& row, const Words& words) {
  Words fewer{};
  for (std::size_t from = 0, to = 0; from < row.arity; ++from)
    if (!row.params[from].late_addition) fewer[to++] = words[from];
  return fewer;
}

}  // namespace clrepro

// Calls any function of a driver with its arguments as words. No function takes a floating-point number or a
// struct by value, so in a 64-bit process every argument is one word, and the caller may pass spare ones. In
// a 32-bit one a cl_ulong takes two places on the stack, and the function takes its arguments off again.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "format/api/function.h"

namespace clrepro {

using Word = std::uint64_t;
using Words = std::array<Word, max_params>;

/// A handle, a pointer or a size_t, as it lies in this process's memory.
using Native = std::uintptr_t;

template <class T>
Word word(T* pointer) {
  return reinterpret_cast<Native>(pointer);
}
template <class T = void>
T* pointer(Word value) {
  return reinterpret_cast<T*>(static_cast<Native>(value));
}

#ifdef __i386__
inline constexpr std::size_t most_stack_places = max_params + 4;

/// `wide` has a bit for each 64-bit argument. `popped` gets the bytes that the function took off the stack.
inline Word invoke(void* function, const Words& words, unsigned wide = 0, std::uint32_t* popped = nullptr) {
  std::array<std::uint32_t, most_stack_places> places{};
  for (std::size_t i = 0, at = 0; i < words.size(); ++i) {
    places[at++] = static_cast<std::uint32_t>(words[i]);
    if ((wide >> i & 1) != 0) places[at++] = static_cast<std::uint32_t>(words[i] >> 32);
  }
  auto result = reinterpret_cast<std::uint32_t>(function);
  std::uint32_t count = places.size();
  const std::uint32_t* source = places.data();
  asm volatile(R"(mov %%esp, %%ebx
                  sub %3, %%esp
                  and $-16, %%esp
                  mov %%esp, %%edi
                  rep movsl
                  mov %%esp, %%esi
                  call *%%eax
                  mov %%esp, %%ecx
                  sub %%esi, %%ecx
                  mov %%ebx, %%esp)"
               : "+a"(result), "+c"(count), "+S"(source)
               : "i"(sizeof places)
               : "ebx", "edx", "edi", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "cc",
                 "memory");
  if (popped) *popped = count;
  return result;
}
#else
inline Word invoke(void* function, const Words& words, unsigned = 0, std::uint32_t* = nullptr) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return reinterpret_cast<Word (*)(decltype(static_cast<void>(I), Word{})...)>(function)(words[I]...);
  }(std::make_index_sequence<max_params>());
}
#endif

/// An element of an array of numbers that are `size` bytes each.
inline Word item_at(Word array, std::size_t size, std::size_t position) {
  return size == sizeof(Word) ? pointer<const Word>(array)[position]
                              : pointer<const std::uint32_t>(array)[position];
}

/// The words for a driver whose command buffers are older than version 0.9.5.
inline Words without_late_additions(const Function& row, const Words& words) {
  Words fewer{};
  for (std::size_t from = 0, to = 0; from < row.arity; ++from)
    if (!row.params[from].late_addition) fewer[to++] = words[from];
  return fewer;
}

}  // namespace clrepro

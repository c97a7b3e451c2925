// Runs the part of PTX that small kernels compile to, one thread after the other. With CUDA_TEST_TOOL set, it
// reports what that tool of compute-sanitizer would.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace ptx_machine {

using Bits = std::uint64_t;

/// A register or a constant, with an offset if it is an address. Each has a slot in a thread's values.
struct Operand {
  std::size_t slot = 0;
  Bits offset = 0;
};

struct Type {
  char sort = 'b';  ///< or s, u or f
  unsigned bits = 64;
};

struct Instruction {
  enum class Code : std::uint8_t {
    mov,
    cvta,
    ld,
    st,
    atom,
    cvt,
    setp,
    selp,
    bra,
    ret,
    bar,
    call,
    add,
    sub,
    mul,
    mad,
    fma,
    div,
    rem,
    rcp,
    min,
    max,
    neg,
    abs,
    sqrt,
    shl,
    shr,
    bit_and,
    bit_or,
    bit_xor,
    bit_not
  };
  Code code{};
  std::string modifiers;  ///< ".lo.s32."
  Type type;
  Type source_type;  ///< of a conversion
  bool of_parameter = false;
  int guard = 0;  ///< 1 if it runs when its predicate is true, -1 when that is false
  std::size_t predicate = 0;
  std::vector<Operand> operands;
  std::string place;  ///< " in file.cu:7"

  bool has(const char* modifier) const {
    return modifiers.find(std::string(".") + modifier + ".") != std::string::npos;
  }
};

/// An access to memory, or without a size a barrier.
struct Observed {
  unsigned thread = 0;
  unsigned threads = 0;
  unsigned block = 0;
  std::size_t instruction = 0;
  Bits address = 0;
  unsigned size = 0;
  bool is_shared = false;
  bool reads = false;
  bool writes = false;
  Bits value = 0;
};

struct Kernel {
  std::string name;
  std::vector<std::size_t> sizes;  ///< of the parameters, which take the slots from `first_parameter` on
  int local_bytes = 0;
  std::vector<Instruction> code;
  std::vector<Bits> values;                            ///< that a thread begins with
  std::function<bool(const Observed&)> observer = {};  ///< true ends the thread before its access
};

/// The first slots are %tid.x, %ntid.x, %ctaid.x and %nctaid.x.
inline constexpr std::size_t first_parameter = 4;

struct Module {
  std::map<std::string, Kernel> kernels;
  std::map<std::string, std::pair<Bits, std::size_t>> variables;  ///< their addresses and sizes
};

/// The memory that kernels may touch: sizes by address.
inline std::map<Bits, std::size_t> mapped;
bool is_mapped(Bits address);
/// For initcheck.
void note_written(Bits address, std::size_t size);
/// A window into the block's shared memory lies here.
Bits shared_memory();

/// These throw a CUresult.
Module load(const std::string& text);
void launch(const Kernel& kernel, const std::vector<Bits>& arguments, unsigned grid, unsigned block);

}  // namespace ptx_machine

#include "ptx_machine.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <set>
#include <string_view>
#include <utility>

namespace ptx_machine {
namespace {

using Code = Instruction::Code;

const std::string_view tool = std::getenv("CUDA_TEST_TOOL") ? std::getenv("CUDA_TEST_TOOL") : "";
std::set<Bits> written_words;

/// Prints the first report, and leaves the summary to the script that stands in for compute-sanitizer.
void report(const std::string& lines) {
  static bool is_first = true;
  if (std::exchange(is_first, false))
    std::printf("========= %s\n========= \n", lines.c_str());
  else
    std::puts("not printed");
  std::fflush(stdout);
}

std::string hex(Bits number) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%llx", static_cast<unsigned long long>(number));
  return text;
}

Bits narrowed(Bits value, Type type) {
  const unsigned spare = 64 - type.bits;
  return type.sort == 's' ? static_cast<Bits>(static_cast<std::int64_t>(value << spare) >> spare)
                          : value << spare >> spare;
}

/// It holds every integer too.
long double number_of(Bits value, Type type) {
  if (type.sort == 'f')
    return type.bits == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(value))
                           : std::bit_cast<double>(value);
  if (type.sort == 's') return static_cast<std::int64_t>(narrowed(value, type));
  return narrowed(value, type);
}

Bits bits_of(long double number, Type type) {
  if (type.sort == 'f')
    return type.bits == 32 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                           : std::bit_cast<Bits>(static_cast<double>(number));
  const long double limit = std::ldexp(1.0L, static_cast<int>(type.bits) - (type.sort == 's' ? 1 : 0));
  number = std::isnan(number) ? 0 : std::clamp(number, type.sort == 's' ? -limit : 0, limit - 1);
  return number < 0 ? static_cast<Bits>(static_cast<std::int64_t>(number)) : static_cast<Bits>(number);
}

bool compare(const Instruction& instruction, long double a, long double b) {
  const std::string_view test = std::string_view(instruction.modifiers).substr(1, 3);
  if (std::isnan(a) || std::isnan(b)) return test[2] == 'u' || test == "nan";
  if (test.starts_with("eq") || test.starts_with("ne")) return (a == b) == (test[0] == 'e');
  return a == b ? test[1] == 'e' : (a < b) == (test[0] == 'l');
}

Bits convert(const Instruction& instruction, Bits value) {
  if (instruction.type.sort != 'f' && instruction.source_type.sort != 'f')
    return narrowed(value, instruction.source_type);
  const long double number = number_of(value, instruction.source_type);
  return bits_of(instruction.has("rmi")   ? std::floor(number)
                 : instruction.has("rpi") ? std::ceil(number)
                 : instruction.has("rzi") ? std::trunc(number)
                 : instruction.has("rni") ? std::nearbyint(number)
                                          : number,
                 instruction.type);
}

Bits compute_float(Code code, Type type, Bits first, Bits second, Bits third) {
  const long double a = number_of(first, type);
  const long double b = number_of(second, type);
  switch (code) {
    case Code::add:
      return bits_of(a + b, type);
    case Code::sub:
      return bits_of(a - b, type);
    case Code::mul:
      return bits_of(a * b, type);
    case Code::div:
      return bits_of(a / b, type);
    case Code::rcp:
      return bits_of(1 / a, type);
    case Code::min:
      return bits_of(std::fmin(a, b), type);
    case Code::max:
      return bits_of(std::fmax(a, b), type);
    case Code::neg:
      return bits_of(-a, type);
    case Code::abs:
      return bits_of(std::fabs(a), type);
    case Code::sqrt:
      return bits_of(std::sqrt(a), type);
    default:
      return bits_of(a * b + number_of(third, type), type);
  }
}

Bits compute(Code code, Type type, Bits a, Bits b, Bits c) {
  if (type.sort == 'f') return compute_float(code, type, a, b, c);
  a = narrowed(a, type);
  b = narrowed(b, type);
  const auto quotient = [&] {
    return b == 0 ? ~Bits{0} : bits_of(std::trunc(number_of(a, type) / number_of(b, type)), type);
  };
  switch (code) {
    case Code::add:
      return a + b;
    case Code::sub:
      return a - b;
    case Code::mul:
      return a * b;
    case Code::div:
      return quotient();
    case Code::rem:
      return a - quotient() * b;
    case Code::min:
      return number_of(a, type) < number_of(b, type) ? a : b;
    case Code::max:
      return number_of(a, type) < number_of(b, type) ? b : a;
    case Code::neg:
      return -a;
    case Code::abs:
      return number_of(a, type) < 0 ? -a : a;
    case Code::shl:
      return a << (b & 63);
    case Code::shr:
      return type.sort == 's' ? static_cast<Bits>(static_cast<std::int64_t>(a) >> (b & 63)) : a >> (b & 63);
    case Code::bit_and:
      return a & b;
    case Code::bit_or:
      return a | b;
    case Code::bit_xor:
      return a ^ b;
    case Code::bit_not:
      return ~a;
    default:
      return a * b + c;
  }
}

class Block {
 public:
  Block(const Kernel& kernel, const std::vector<Bits>& arguments, unsigned number, unsigned grid,
        unsigned threads)
      : kernel_(kernel), next_(threads) {
    std::vector<Bits> values = kernel.values;
    std::ranges::copy(arguments, values.begin() + first_parameter);
    std::ranges::copy(std::initializer_list<Bits>{0, threads, number, grid}, values.begin());
    for (; values[0] < threads; ++values[0]) values_.insert(values_.end(), values.begin(), values.end());
  }

  /// Each round takes all threads to their next barrier.
  void run() {
    const std::size_t first = std::getenv("CUDA_THREADS_IN_ANY_ORDER") ? std::random_device()() : 0;
    for (bool waits = true; std::exchange(waits, false); touched_.clear())
      for (std::size_t done = 0; done < next_.size(); ++done) {
        thread_ = (first + done) % next_.size();
        waits |= run_thread(&values_[thread_ * kernel_.values.size()]);
      }
  }

 private:
  struct Touch {
    std::size_t thread = 0;
    bool writes = false;
    std::string place;
  };

  std::string place_of(const Instruction& instruction) const {
    return "at " + kernel_.name + "+" + hex(16 * (&instruction - kernel_.code.data())) + instruction.place;
  }

  std::string details(const Instruction& instruction, Bits address) const {
    return " of size " + std::to_string(instruction.type.bits / 8) +
           " bytes\n=========     " + place_of(instruction) + "\n=========     by thread (" +
           std::to_string(thread_) + ",0,0)\n=========     Access at " + hex(address);
  }

  void check_race(const Instruction& instruction, Bits address, bool writes) {
    const Touch now{thread_, writes, place_of(instruction)};
    Touch& earlier = touched_.try_emplace(address, now).first->second;
    const auto access = [](const Touch& touch) {
      return (touch.writes ? "Write access " : "Read access ") + touch.place;
    };
    if (earlier.thread != thread_ && (earlier.writes || writes))
      report("Error: Race reported between " + access(earlier) + "\n=========     and " + access(now) +
             " [1 hazards]");
    if (writes) earlier = now;
  }

  struct Stopped {};

  void observe(const Instruction& instruction, Observed seen) const {
    if (!kernel_.observer) return;
    seen.thread = thread_;
    seen.threads = next_.size();
    seen.block = values_[2];
    seen.instruction = &instruction - kernel_.code.data();
    if (kernel_.observer(seen)) throw Stopped();
  }

  void* reach(const Instruction& instruction, Bits address, bool writes, Bits value = 0) {
    const unsigned size = instruction.type.bits / 8;
    const bool is_shared = address - shared_memory() < 65536;
    observe(instruction, {.address = address,
                          .size = size,
                          .is_shared = is_shared,
                          .reads = instruction.code != Code::st,
                          .writes = writes,
                          .value = value});
    if ((!is_shared && !is_mapped(address)) || address % size != 0) {
      if (tool == "memcheck")
        report(std::string("Invalid __global__ ") + (writes ? "write" : "read") +
               details(instruction, address));
      throw address % size != 0 || std::getenv("CUDA_WILD_IS_MISALIGNED") ? CUDA_ERROR_MISALIGNED_ADDRESS
                                                                          : CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    if (tool == "racecheck" && is_shared && instruction.code != Code::atom)
      check_race(instruction, address, writes);
    if (tool == "initcheck" && !is_shared && !writes && !written_words.contains(address / 4))
      report("Uninitialized __global__ memory read" + details(instruction, address));
    if (writes) note_written(address, size);
    return reinterpret_cast<void*>(address);
  }

  [[noreturn]] void fail_assertion(const Instruction& call, const Bits* values) const {
    const auto text = [&](std::size_t index) {
      return reinterpret_cast<const char*>(values[call.operands[index].slot]);
    };
    std::fprintf(stderr, "%s:%u: %s: block: [0,0,0], thread: [%zu,0,0] Assertion `%s` failed.\n", text(2),
                 static_cast<unsigned>(values[call.operands[3].slot]), text(4), thread_, text(1));
    throw CUDA_ERROR_ASSERT;
  }

  /// True at a barrier.
  bool run_thread(Bits* values) try {
    for (std::size_t& next = next_[thread_]; next < kernel_.code.size();) {
      const Instruction& instruction = kernel_.code[next++];
      if (instruction.guard != 0 && ((values[instruction.predicate] & 1) != 0) != (instruction.guard > 0))
        continue;
      const auto& operands = instruction.operands;
      const auto value = [&](std::size_t index) {
        return index < operands.size() ? values[operands[index].slot] + operands[index].offset : 0;
      };
      const Type type = instruction.type;
      Bits result = 0;
      switch (instruction.code) {
        case Code::ret:
          next = kernel_.code.size();
          continue;
        case Code::bra:
          next = value(0);
          continue;
        case Code::bar:
          observe(instruction, {});
          return true;
        case Code::call:
          fail_assertion(instruction, values);
        case Code::mov:
        case Code::cvta:
          result = value(1);
          break;
        case Code::cvt:
          result = convert(instruction, value(1));
          break;
        case Code::selp:
          result = (value(3) & 1) != 0 ? value(1) : value(2);
          break;
        case Code::setp:
          result = compare(instruction, number_of(value(1), type), number_of(value(2), type)) ? 1 : 0;
          break;
        case Code::ld:
          if (instruction.of_parameter)
            result = value(1);
          else
            std::memcpy(&result, reach(instruction, value(1), false), type.bits / 8);
          result = narrowed(result, type);
          break;
        case Code::st:
          result = value(1);
          if (instruction.of_parameter) break;
          std::memcpy(reach(instruction, value(0), true, result), &result, type.bits / 8);
          continue;
        case Code::atom: {
          void* const cell = reach(instruction, value(1), true);
          std::memcpy(&result, cell, type.bits / 8);
          const Bits sum = compute(Code::add, type, result, value(2), 0);
          std::memcpy(cell, &sum, type.bits / 8);
          break;
        }
        default:
          result = compute(instruction.code, type, value(1), value(2), value(3));
      }
      values[operands[0].slot] = result;
    }
    return false;
  } catch (const Stopped&) {
    next_[thread_] = kernel_.code.size();
    return false;
  }

  const Kernel& kernel_;
  std::vector<Bits> values_;       ///< of all threads
  std::vector<std::size_t> next_;  ///< each thread's instruction
  std::size_t thread_ = 0;
  std::map<Bits, Touch> touched_;  ///< shared memory, since the last barrier
};

}  // namespace

bool is_mapped(Bits address) {
  const auto after = mapped.upper_bound(address);
  return after != mapped.begin() && address - std::prev(after)->first < std::prev(after)->second;
}

void note_written(Bits address, std::size_t size) {
  for (Bits at = address; tool == "initcheck" && at < address + size; at += 4) written_words.insert(at / 4);
}

// Code keeps such an address in 32 bits.
Bits shared_memory() {
  static const void* const window = ::mmap(reinterpret_cast<void*>(1 << 28), 65536, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return reinterpret_cast<Bits>(window);
}

void launch(const Kernel& kernel, const std::vector<Bits>& arguments, unsigned grid, unsigned block) {
  // As on a GPU, memcheck sees the faults of several blocks, and any may come first.
  const unsigned first = tool == "memcheck" ? std::random_device()() % grid : 0;
  CUresult status = CUDA_SUCCESS;
  for (unsigned done = 0; done < grid && (status == CUDA_SUCCESS || tool == "memcheck"); ++done) try {
      Block(kernel, arguments, (first + done) % grid, grid, block).run();
    } catch (const CUresult error) {
      status = error;
    }
  if (status != CUDA_SUCCESS) throw CUresult{status};
}

}  // namespace ptx_machine

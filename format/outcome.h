// How a run ended. Recording, replay, minimizing and reporting share this one type.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/api/function.h"
#include "format/status.h"

namespace clrepro {

enum class OutcomeKind : std::uint8_t {
  ok,
  crash,
  hang,
  api_error,
  build_error,
  out_of_bounds,
  wrong_result,
  cut_off,
  not_finite,
  invalid,   ///< a check found a bug of the application; the signature's text is the finding's kind
  unstable,  ///< a check found a launch that gives different results on the same inputs
};

/// As in the JSON: "api-error".
std::string_view name_of(OutcomeKind kind);

/// Where a crash or a hang was.
enum class Site : std::uint8_t { unknown, in_call, driver_thread, application };

/// Whether the host was still in an outcome's call when the process ended.
enum class CallState : std::uint8_t { unknown, open, returned };

/// What clrepro itself has made out about a failure.
enum class Symptom : std::uint8_t {
  none,
  stack_overflow,
  heap_corruption,
  device_fault,      ///< a GPU's driver aborted, as it does when a kernel faults
  in_compiler,       ///< of a hang
  kernel_assertion,  ///< a CLREPRO_ASSERT failed; the signature's text has its condition
  // These two stand for failures that the minimizer cannot see into.
  script_accepts,
  machine_froze,
};

/// What tells one failure from another. Empty fields and zeros do not apply, or are not known.
struct Signature {
  // The portable part.
  OutcomeKind kind = OutcomeKind::cut_off;
  int signal = 0;
  int code = 0;  ///< a status of the API, or that of an exit from inside a call
  std::string
      function;        ///< empty for a crash on a driver thread, where the host's call is a matter of timing
  std::string kernel;  ///< the one that crashed, hit a guard or computed wrongly
  std::string text;    ///< an assertion, an abort message or a first diagnostic
  Symptom symptom = Symptom::none;

  // The exact part, which holds for one build of a driver. Never an offset inside compiled kernel code.
  std::string module;   ///< of the first frame that is not part of aborting
  std::string place;    ///< the offset in it, as in "0x3f1a2"
  std::string callers;  ///< a short hash of the driver's frames above that one

  ApiName api = default_api;  ///< whose status `code` is

  /// All false unless a call has returned an error.
  StatusMeaning status() const {
    const bool is_error = kind == OutcomeKind::api_error || kind == OutcomeKind::build_error;
    return is_error ? describe(api).meaning_of(code) : StatusMeaning();
  }

  bool operator==(const Signature&) const = default;
};

/// The signature's text, or else its symptom in words.
std::string message_of(const Signature& signature);

/// The text without what its kernels' names have only to tell them apart: the hash that stands for a long
/// list of template arguments, and ABI tags.
std::string with_plain_names(std::string text);

/// One line, equal for equal signatures.
std::string to_string(const Signature& signature);
Signature portable_part(Signature signature);
/// The fields on which two signatures of one kind agree.
Signature shared_part(Signature first, const Signature& second);
/// Whether `seen` has the kind of `wanted` and every field that `wanted` fills.
bool matches(const Signature& wanted, const Signature& seen);

/// A place in the application's own source.
struct Caller {
  std::string file;  ///< without its folder
  unsigned line = 0;
  std::string function;
  /// Some frames of installed packages between this line and the call, the innermost first.
  std::vector<Caller> stack = {};
  std::string module = {};  ///< the path of the torch.nn.Module that made the call, as "transformer.wte"
  bool operator==(const Caller&) const = default;
};
/// A line and those that led to it, the innermost first.
using CallSite = std::vector<Caller>;

/// "render.c:12".
std::string to_string(const Caller& caller);
/// "shade (render.c:12), from main (main.c:40)".
std::string to_string(const CallSite& site);

struct Frame {
  std::string module;  ///< a file name without its folder
  std::uint64_t offset = 0;
  std::string symbol;
  CallSite lines = {};  ///< several where functions are inlined; none in a system header
  std::string landmark =
      {};  ///< of a crash's frame without a symbol: stands for its function in other builds too
  bool operator==(const Frame&) const = default;
};

/// " at render.c:12", or nothing.
std::string line_suffix(const Frame& frame);

struct Stack {
  std::string thread;  ///< its name
  std::vector<Frame> frames;
  bool operator==(const Stack&) const = default;
};

struct GuardHit {
  std::uint32_t argument = 0;
  /// How far the damage reaches: bytes past the end of the buffer, or, if negative, before its start.
  std::int64_t offset = 0;
  bool operator==(const GuardHit&) const = default;
};

struct Outcome {
  Signature signature;
  std::optional<std::uint64_t> call;  ///< that failed, or that the host was in or had last made
  std::string function;               ///< of that call
  Site site = Site::unknown;
  std::optional<std::uint64_t> launch;  ///< the call that launched the guilty kernel, where known
  std::optional<std::uint64_t> fault_address;
  std::optional<GuardHit> guard;
  std::vector<Stack> stacks;  ///< the crashing thread's; of a hang, every thread's
  std::string detail;         ///< a build log, the context callback's message, the values that differ
  // Of a failure that no guard found.
  std::optional<std::uint64_t> argument;  ///< the guilty launch's, by its index
  std::optional<std::uint64_t> offset;    ///< in bytes, from where that argument points
  std::optional<std::uint64_t> element;   ///< the same place, counted in numbers of the argument's type
  /// Where the application made `call`, or where it crashed in its own code.
  std::optional<Caller> caller;
  bool caller_launched = false;               ///< `caller` made the guilty launch, which came before `call`
  CallState call_state = CallState::unknown;  ///< noted if there is no stack, or the process was killed

  std::optional<Caller> kernel_line = {};  ///< where an assert or a checker says that the kernel failed
  std::uint32_t checker_faults =
      0;                       ///< the invalid accesses that a checker has counted; `detail` has the first
  std::string reference = {};  ///< of a wrong result: the device that gave the right values, in words

  OutcomeKind kind() const { return signature.kind; }
  /// Whether it stands for a finding of --check, and so shows in no plain run.
  bool is_finding() const { return kind() == OutcomeKind::invalid || kind() == OutcomeKind::unstable; }
  bool failed() const { return kind() != OutcomeKind::ok && kind() != OutcomeKind::cut_off; }
  bool operator==(const Outcome&) const = default;
};

/// For people: "crash: SIGSEGV in kernel `shade`, on a driver thread, during clFinish (call 14,212)".
std::string summarize(const Outcome& outcome);

/// "4 bytes past the end".
std::string reach_of(const GuardHit& hit);

}  // namespace clrepro

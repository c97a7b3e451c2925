// What the model and the editors of traces must ask an API, because no column of its table says it.
#pragma once

#include <optional>

#include "format/call.h"
#include "format/metadata.h"
#include "format/trace.h"
#include "model/state/objects.h"
#include "source/parameters.h"
#include "source/preprocessor.h"

namespace clrepro {

struct ApiTraits {
  source::Dialect dialect;
  std::string_view source_ending;  ///< of a file of kernel source: ".cl"
  /// Otherwise programs come compiled, and a trace has at most the source that they were compiled from.
  bool driver_compiles_source;
  /// Frameworks keep many arrays in one allocation and hold on to it, and pointers into it hide in any bytes.
  /// What a launch uses is then only a guess.
  bool pools_memory;
  bool has_other_drivers;  ///< that could run the same trace, for a second opinion
  /// The owner of kernels that are generated from code which the user could also run as it is; empty if none
  /// is.
  std::string_view optional_generator = {};
};

/// What a call's flags and answers say beyond its row.
struct CallDetails {
  // Of a map.
  bool reads = false;
  bool writes = false;
  bool keeps_contents = false;  ///< the host sees what was there, whether or not it asked to read

  bool makes_unordered_queue = false;
  bool allows_any_pointer = false;  ///< this setting lets a kernel follow a pointer to any allocation
  std::optional<ObjectId> polled_event =
      {};  ///< that this query found complete; a replay must wait for it here
  std::optional<ObjectId> ended_event = {};  ///< whose command has ended, as any answer of this query shows
};

class Api {
 public:
  explicit Api(ApiTraits its_traits) : traits(its_traits) {}
  virtual ~Api() = default;

  /// Of the buffer, image or allocation that the call makes.
  virtual MemoryShape shape_of(const Call& creation) const = 0;
  virtual CallDetails details_of(const Call& /*call*/) const { return {}; }
  /// A kernel's name for people, given the one in its program.
  virtual std::string kernel_name(std::string_view symbol) const { return std::string(symbol); }
  /// The operator that a framework's general kernel stands for; empty if its symbol does not say.
  virtual std::string operation_in(std::string_view /*symbol*/) const { return ""; }
  /// The library or the code generator that a kernel of this name and source is from; empty for any other.
  virtual std::string_view library_behind(std::string_view kernel, std::string_view source) const = 0;
  /// The parameters that this name tells of, as a mangled one does.
  virtual std::optional<std::vector<source::Parameter>> parameters_in(std::string_view /*symbol*/) const {
    return std::nullopt;
  }
  /// Those that the compiler defines in a build with these options, on the used ones of `devices`.
  virtual source::DriverMacros macros(std::span<const Device> /*devices*/,
                                      std::string_view /*options*/) const {
    return {};
  }

  /// A call that waits for all in the queue.
  virtual Call finish(ObjectId queue) const = 0;
  /// A blocking read of all the bytes of the memory into `block`. It changes `creation` so that the host may
  /// read.
  virtual Call read_all(Call& creation, ObjectId queue, ObjectId block) const = 0;
  /// Gives the memory all its bytes from `data`, which is a Host, or with Null none. It changes `creation`
  /// where that can take them, and otherwise returns a blocking write.
  virtual std::optional<Call> set_contents(Call& creation, ObjectId queue, Value data) const = 0;
  /// For a trace whose failure is a wrong result: with a read that shows it, unless it was found by one.
  virtual Trace reading_wrong_result(Trace trace) const { return trace; }

  const ApiTraits traits;
};

const Api& api_of(ApiName name);
inline const Api& api_of(const Call& call) { return api_of(call.row().api); }
inline const Api& api_of(const Metadata& metadata) { return api_of(metadata.api); }
inline CallDetails details_of(const Call& call) { return api_of(call).details_of(call); }

}  // namespace clrepro

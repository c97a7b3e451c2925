// What the model and the editors of traces must ask an API, because no column of its table says it.
#pragma once

#include <optional>

#include "format/metadata.h"
#include "model/objects.h"

namespace clrepro {

struct MapAccess {
  bool reads = false;
  bool writes = false;
  bool keeps_contents = false;  ///< the host sees what was there, whether or not it asked to read
};

class Api {
 public:
  virtual ~Api() = default;

  /// Of the buffer, image or allocation that the call makes.
  virtual MemoryShape shape_of(const Call& creation) const = 0;
  /// A kernel's name for people, given the one in its program.
  virtual std::string kernel_name(std::string_view symbol) const { return std::string(symbol); }
  /// The parameters that this name tells of, as a mangled one does.
  virtual std::optional<std::vector<source::Parameter>> parameters_in(std::string_view /*symbol*/) const {
    return std::nullopt;
  }
  virtual source::Dialect dialect() const { return source::Dialect::opencl; }
  virtual MapAccess access_of(const Call& map) const = 0;
  virtual bool makes_unordered_queue(const Call& creation) const = 0;
  /// The event that this query found complete, if it did. A replay must wait for that event here.
  virtual std::optional<ObjectId> polled_event(const Call& query) const = 0;
  /// The same for any query whose answer tells the host that the event's command has ended.
  virtual std::optional<ObjectId> ended_event(const Call& query) const = 0;
  virtual bool means_out_of_memory(const Outcome& outcome) const = 0;
  /// Whether this setting lets a kernel follow a pointer to any allocation.
  virtual bool allows_any_pointer(const Call& setting) const = 0;

  /// A call that waits for all in the queue.
  virtual Call finish(ObjectId queue) const = 0;
  /// A call with this meaning, as `blank_call` makes it. The API must have one.
  virtual Call blank(Meaning meaning, ObjectId made = {}) const = 0;
  /// A blocking read of all the bytes of the memory into `block`. It changes `creation` so that the host may
  /// read.
  virtual Call read_all(Call& creation, ObjectId queue, ObjectId block) const = 0;
  /// A blocking write of all the bytes of an allocation.
  virtual Call write_all(const Call& creation, ObjectId queue, const Host& data) const = 0;

  /// Makes a call that creates a buffer or an image take a copy of `data`, or with Null no host memory.
  virtual void set_initial_data(Call& creation, Value data) const = 0;
  /// Also makes the pitches tight.
  virtual void set_image_region(Call& creation, const Triple& region) const = 0;
};

namespace opencl {
const Api& api();
}
namespace cuda {
const Api& api();
}

inline const Api& api_of(ApiName name) { return name == ApiName::cuda ? cuda::api() : opencl::api(); }
inline const Api& api_of(const Call& call) { return api_of(api_name_of(call.function)); }
inline const Api& api_of(const Metadata& metadata) { return api_of(metadata.api); }

/// Throws Error for a CUDA trace. `feature` is a command or a flag.
void require_opencl(const Metadata& metadata, std::string_view feature);

}  // namespace clrepro

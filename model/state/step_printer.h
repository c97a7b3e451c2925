// Steps and values as people read them.
#pragma once

#include <string>

#include "model/state/state.h"

namespace clrepro {

class MemoryTypes;

/// Gives the steps of one trace a line each. It must see them all, in order, to know the objects.
class StepPrinter {
 public:
  /// With `types`, small data is shown as its values.
  explicit StepPrinter(const Metadata& metadata, MemoryTypes* types = nullptr)
      : state_(metadata), types_(types) {}

  void see(const Step& step);
  /// Of a step that has been seen, without number or thread: `mem3 = function(context=context1, ...)`.
  std::string line(const Step& step) const;
  std::string value_text(const Value& value, const Param& param) const;
  const State& state() const { return state_; }

 private:
  std::string object_text(ObjectId id, ObjectType type) const;

  State state_;
  MemoryTypes* types_;
  std::size_t steps_ = 0;
};

}  // namespace clrepro

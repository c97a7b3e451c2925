// The C expression for an argument, written once for each kind of parameter.
#pragma once

#include <functional>
#include <map>

#include "report/opencl/draft.h"
#include "report/opencl/memory.h"

namespace clrepro::c {

class Arguments {
 public:
  Arguments(Unit& unit, const Survey& survey, Memory& memory)
      : unit_(unit), survey_(survey), memory_(memory) {}

  /// Writes those of the draft's arguments that are still empty, behind any statements that they need.
  void complete(Draft& draft);

  /// Gives the name of the C function for a callback.
  std::function<std::string(const Call&, const Param&, ObjectId)> callback_name;

 private:
  std::string text(Draft& draft, const Param& param, const Value& value);
  std::string item(const Value& value, Names names = Names::none);
  std::string list(std::string_view type, const Value& value,
                   const std::function<std::string(const Value&)>& each);
  std::string numbers(const Call& call, const Param& param, const Value& value);
  std::string properties(const Function& row, const Value& value);
  std::string image_desc(const Value& value);
  std::string many(Draft& draft, const Param& param, const Value& value);
  std::string out(const Call& call, const Param& param, const Value& value);

  Unit& unit_;
  const Survey& survey_;
  Memory& memory_;
  bool has_answer_ = false;
  std::map<std::pair<ObjectId, std::uint64_t>, std::string>
      sync_points_;  ///< by command buffer and recorded number
};

/// What to call the variable for a kernel.
std::string kernel_stem(std::string_view name);

}  // namespace clrepro::c

// Turns a call into statements: its arguments, its result's variable, and the check of its status.
#pragma once

#include "report/opencl/arguments.h"
#include "report/opencl/programs.h"

namespace clrepro::c {

class Calls {
 public:
  Calls(Unit& unit, const Survey& survey, Memory& memory)
      : arguments(unit, survey, memory),
        unit_(unit),
        survey_(survey),
        memory_(memory),
        programs_(unit, survey) {}

  void write(Draft draft);
  /// Checks the guard zones of the buffers that have been made in the queue's context.
  void check_guards(ObjectId queue);

  Arguments arguments;

 private:
  void adapt(Draft& draft);
  void adapt_buffer(Draft& draft);
  std::string expression(const Draft& draft);
  void look_up(const Function& row);
  bool is_marked(const Call& call) const;
  bool is_checked(const Call& call) const;
  std::string stem_of(const Call& call) const;
  std::string remark_on(const Call& call) const;

  Unit& unit_;
  const Survey& survey_;
  Memory& memory_;
  Programs programs_;
  std::set<FunctionId> looked_up_;
  std::map<ObjectId, std::string> wholes_;  ///< the buffers around guarded ones
};

}  // namespace clrepro::c

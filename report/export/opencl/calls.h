// Turns a call into statements: its arguments, its result's variable, and the check of its status.
#pragma once

#include "model/programs/kernel_sources.h"
#include "report/export/opencl/arguments.h"
#include "report/export/opencl/programs.h"

namespace clrepro::c {

class CallWriter {
 public:
  CallWriter(CFile& file, const Lookahead& lookahead, HostBlocks& memory)
      : arguments(file, lookahead, memory),
        file_(file),
        lookahead_(lookahead),
        memory_(memory),
        programs_(file, lookahead),
        sources_(*file.trace.store) {}

  void write(PendingCall pending);
  /// Checks the guard zones of the buffers that have been made in the queue's context.
  void check_guards(ObjectId queue);

  ArgumentWriter arguments;

 private:
  void adapt(PendingCall& pending);
  bool sets_null_buffer(const Call& call);
  void adapt_buffer(PendingCall& pending);
  std::string expression(const PendingCall& pending);
  void look_up(const Function& row);
  bool is_marked(const Call& call) const;
  bool is_checked(const Call& call) const;
  std::string stem_of(const Call& call) const;
  std::string remark_on(const Call& call) const;

  CFile& file_;
  const Lookahead& lookahead_;
  HostBlocks& memory_;
  ProgramWriter programs_;
  KernelSources sources_;
  std::set<FunctionId> looked_up_;
  std::map<ObjectId, std::string> wholes_;  ///< the buffers around guarded ones
};

}  // namespace clrepro::c

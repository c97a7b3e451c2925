// The C expression for an argument, written once for each kind of parameter.
#pragma once

#include <functional>
#include <map>

#include "report/export/opencl/host_blocks.h"
#include "report/export/opencl/pending_call.h"

namespace clrepro::c {

class ArgumentWriter {
 public:
  ArgumentWriter(CFile& file, const Lookahead& lookahead, HostBlocks& memory)
      : file_(file), lookahead_(lookahead), memory_(memory) {}

  /// Writes those of the draft's arguments that are still empty, behind any statements that they need.
  void complete(PendingCall& pending);

  /// Gives the name of the C function for a callback.
  std::function<std::string(const Call&, const Param&, ObjectId)> callback_name;

 private:
  std::string text(PendingCall& pending, const Param& param, const Value& value);
  std::string item(const Value& value, Names names = Names::none);
  std::string list(std::string_view type, const Value& value,
                   const std::function<std::string(const Value&)>& each);
  std::string numbers(const Call& call, const Param& param, const Value& value);
  std::string properties(const Function& row, const Value& value);
  std::string image_desc(const Value& value);
  std::string many(PendingCall& pending, const Param& param, const Value& value);
  std::string out(const Call& call, const Param& param, const Value& value);

  CFile& file_;
  const Lookahead& lookahead_;
  HostBlocks& memory_;
  bool has_answer_ = false;
  std::map<std::pair<ObjectId, std::uint64_t>, std::string>
      sync_points_;  ///< by command buffer and recorded number
};

/// What to call the variable for a kernel.
std::string kernel_stem(std::string_view name);

}  // namespace clrepro::c

// Programs in the exported C: their source as legible text, and their headers in a folder beside it.
#pragma once

#include <map>

#include "model/programs/build_steps.h"
#include "report/export/opencl/c_file.h"
#include "report/export/opencl/lookahead.h"
#include "report/export/opencl/pending_call.h"

namespace clrepro::c {

class ProgramWriter {
 public:
  ProgramWriter(CFile& file, const Lookahead& lookahead) : file_(file), lookahead_(lookahead) {}

  /// Changes nothing in calls that neither make nor build a program.
  void adapt(PendingCall& pending);

 private:
  void give_source(PendingCall& pending, const std::string& source);
  void give_options(PendingCall& pending);
  std::string folder_for(const Includes& includes);

  CFile& file_;
  const Lookahead& lookahead_;
  std::map<std::string, std::string> sources_;                         ///< the variable for each short text
  std::map<std::map<std::string, std::string>, std::string> folders_;  ///< by the headers in them
  std::uint64_t text_size_ = 0;
};

}  // namespace clrepro::c

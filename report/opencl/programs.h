// Programs in the exported C: their source as legible text, and their headers in a folder beside it.
#pragma once

#include <map>

#include "model/program.h"
#include "report/opencl/draft.h"
#include "report/opencl/survey.h"
#include "report/opencl/unit.h"

namespace clrepro::c {

class Programs {
 public:
  Programs(Unit& unit, const Survey& survey) : unit_(unit), survey_(survey) {}

  /// Changes nothing in calls that neither make nor build a program.
  void adapt(Draft& draft);

 private:
  std::optional<Origin> usable_origin(ObjectId program) const;
  void give_source(Draft& draft, const std::string& source);
  void give_options(Draft& draft);
  std::string folder_for(const Includes& includes);

  Unit& unit_;
  const Survey& survey_;
  std::map<std::string, std::string> sources_;                         ///< the variable for each short text
  std::map<std::map<std::string, std::string>, std::string> folders_;  ///< by the headers in them
  std::uint64_t text_size_ = 0;
};

}  // namespace clrepro::c

// Callbacks in the exported C. The main line of the program waits where a callback ran in the recording. One
// that comes before the calls it depends on leaves its work to the main line, so nothing can deadlock.
#pragma once

#include <map>

#include "report/export/opencl/c_file.h"
#include "report/export/opencl/lookahead.h"

namespace clrepro::c {

class CallbackWriter {
 public:
  CallbackWriter(CFile& file, const Lookahead& lookahead) : file_(file), lookahead_(lookahead) {}

  /// The name of the function to register.
  std::string function_for(const Call& call, const Param& param, ObjectId callback);
  /// Lets the callbacks go that waited for this step.
  void passed(std::size_t position);
  /// Writes the wait, and returns the body for the callback's steps; null if they belong to the main line.
  Body* begin(const CallbackBegin& begin, std::size_t position);
  /// The functions, each before those that register it.
  std::string definitions();

 private:
  struct Written {
    std::string name;
    std::string head;
    const Lookahead::CallbackUse* use = nullptr;
    Body body;
  };

  CFile& file_;
  const Lookahead& lookahead_;
  std::map<ObjectId, Written> written_;
  std::vector<const Written*> order_;
  std::multimap<std::size_t, std::string> releases_;
  std::map<std::string, std::string> idle_;  ///< the definitions of those that do nothing, by name
};

}  // namespace clrepro::c

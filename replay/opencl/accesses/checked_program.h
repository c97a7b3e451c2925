// A trace's program with tests around its accesses, and the way back from those to the user's own lines.
#pragma once

#include "format/metadata.h"
#include "model/memory/accesses.h"
#include "model/programs/source_programs.h"
#include "replay/opencl/accesses/instrument.h"

namespace clrepro::opencl {

class CheckedProgram {
 public:
  /// For the program that these steps made, as far as those kernels reach. Throws Error with the reason if it
  /// cannot be rewritten. The last few results are kept. Any thread may call it.
  static std::shared_ptr<const CheckedProgram> of(const Origin& steps, const std::set<std::string>& kernels,
                                                  std::span<const Device> devices);

  SourcePlace place_of(const Site& site) const;

  Instrumented code;
  std::string options;

 private:
  struct Line {
    std::size_t unit = 0;
    std::string file;
    unsigned number = 0;
  };
  void make(const Origin& steps, const std::set<std::string>& kernels, std::span<const Device> devices);
  void append_unit(std::string_view preprocessed, std::string& text);

  std::vector<SourceProgram> units_;   ///< several of a linked program, whose texts are joined
  std::map<std::size_t, Line> lines_;  ///< by the offsets at which they begin
  std::string text_;                   ///< preprocessed
};

}  // namespace clrepro::opencl

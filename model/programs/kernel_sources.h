// The text of a trace's kernels, without macros, parsed when it is first asked for.
#pragma once

#include <map>
#include <memory>

#include "model/state/state.h"
#include "source/accesses.h"
#include "source/preprocessor.h"

namespace clrepro {

class KernelSources {
 public:
  using Macros = source::DriverMacros (*)(std::span<const Device> devices, std::string_view options);

  /// By default the text is read with the macros of the trace's own device.
  explicit KernelSources(const ChunkStore& store, Macros macros = nullptr) : store_(store), macros_(macros) {}

  struct Definition {
    const source::Tree* tree = nullptr;
    const source::Declaration* kernel = nullptr;
    std::vector<source::Parameter> parameters;
    std::vector<source::Accesses> accesses;  ///< for each parameter
    std::uint64_t local_bytes = 0;
    std::string guess;  ///< a macro of the driver's on which all this depends, and whose value is not known
  };
  /// Null for a kernel whose source the trace lacks, as that of SPIR-V.
  const Definition* find(const State& state, const Kernel& kernel);

 private:
  struct Parsed {
    std::unique_ptr<source::Tree> tree;
    std::string guess;
  };
  using Trees = std::vector<Parsed>;
  const Trees& trees_of(const State& state, ObjectId program);

  const ChunkStore& store_;
  Macros macros_;
  // A program that is built again may be another, so both are by the program and its number of builds.
  std::map<std::pair<ObjectId, std::size_t>, Trees> trees_;
  std::map<std::tuple<ObjectId, std::size_t, std::string>, Definition> definitions_;
};

}  // namespace clrepro

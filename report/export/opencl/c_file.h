// The C file while it is being written: its names, declarations, functions and the files beside it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "format/trace.h"
#include "model/state/state.h"
#include "report/export/opencl/support.h"

namespace clrepro::c {

/// The statements of one function.
struct Body {
  std::string text;
  bool uses_status = false;

  void add(const std::string& statement);
  void add(const Body& other);
  void add_block(const std::string& head, const Body& inside);
  /// From the opening brace to the closing one.
  std::string braced() const;
};

struct Style {
  bool globals = false;  ///< several functions share the objects
  bool terse = false;    ///< fewer lines: sources in files, and a check on the line of its call
  /// The objects that need a variable, as a first draft found; all of them in that draft.
  const std::unordered_set<ObjectId>* needed = nullptr;
};

std::string_view type_name(ObjectType type);

class CFile {
 public:
  CFile(const Trace& trace, const Style& style) : trace(trace), style(style), state(trace.metadata) {}

  const Trace& trace;
  const Style style;
  State state;  ///< after the calls that have been written
  std::set<Support> support;
  std::set<std::string> expectations;  ///< the functions that compare results
  std::set<std::string> defines;       ///< whole lines
  std::string texts;                   ///< sources, at file level
  std::string globals;
  std::string functions;
  Body prologue;
  Body* body = &prologue;  ///< where statements go
  std::map<std::string, Value> files;
  std::unordered_set<ObjectId> mentioned;
  std::set<std::string> left_out;  ///< build options

  void add(const std::string& statement) const { body->add(statement); }
  /// "buffer", then "buffer2".
  std::string fresh_name(const std::string& stem);
  /// Declares a variable that has no value yet. `type` ends in a space or a star.
  std::string declare(std::string_view type, const std::string& stem, std::string_view suffix = "");
  /// What stands before the value of a new variable for this object; nothing if none is needed.
  std::string define(ObjectId id, ObjectType type, const std::string& stem);
  void bind(ObjectId id, std::string name, ObjectType type) { names_[id] = {std::move(name), type}; }
  /// False where the application passed an object of another type, which needs a cast.
  bool fits(ObjectId id, ObjectType type);
  bool knows(ObjectId id) const { return names_.contains(id); }
  /// "NULL" for an object that was never made. Looks devices and platforms up on their first mention.
  std::string name(ObjectId id);
  /// The device that the trace is about, and its platform.
  std::string main_device();
  std::string main_platform();

  /// The name of a file that holds the data, which is written only once.
  std::string file_for(const Value& data, const std::string& stem = "data/block",
                       const std::string& ending = ".bin");
  /// An expression for a copy of the data in new memory, with a zero behind it.
  std::string loaded(const Value& data, const std::string& stem = "data/block",
                     const std::string& ending = ".bin");

 private:
  void find_device(const Device& device);
  void find_platform(const Device& device);

  std::unordered_map<ObjectId, std::pair<std::string, ObjectType>> names_;
  std::unordered_map<std::string, std::size_t> stems_;
  std::unordered_map<std::string, std::string> file_names_;  ///< by contents, or by their hashes
};

}  // namespace clrepro::c

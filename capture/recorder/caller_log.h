// Turns the stacks that the layer sends into lines of the application, and remembers which calls had them.
#pragma once

#include <deque>
#include <map>

#include "capture/recorder/ring_reader.h"
#include "format/metadata.h"
#include "monitor/call_site.h"

namespace clrepro {

class CallerLog {
 public:
  explicit CallerLog(ProcessId application) : reader_(application) {}

  /// A MessageKind::call_stack.
  void take(const Received& message);
  /// Call::site for the call that begins now, or zero if no stack came just before it. A new site is added to
  /// `sites`.
  std::uint32_t site_of(std::uint64_t call, std::vector<CallSite>& sites);
  /// Sets the outcome's caller, if its guilty launch or its call had a stack.
  void place(Outcome& outcome) const;

 private:
  struct KnownSite {
    CallSite lines;
    std::uint32_t number = 0;  ///< in the trace, once a call has it
  };

  KnownSite* find_or_add(CallSite lines);

  AddressReader reader_;
  std::map<std::string, KnownSite> sites_;      ///< by their text
  std::map<std::uint64_t, KnownSite*> stacks_;  ///< by the layer's number; null for one without lines
  std::deque<std::pair<std::uint64_t, KnownSite*>> recent_;  ///< calls
};

}  // namespace clrepro

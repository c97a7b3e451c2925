// Which commands of a CUDA trace are sure to end before which others begin, by a vector clock for each
// stream.
#pragma once

#include <map>
#include <set>

#include "format/call.h"

namespace clrepro::cuda {

class StreamOrder {
 public:
  /// A command, as the number of commands that its stream had been given up to and with it.
  struct Place {
    ObjectId stream{};
    std::uint64_t number = 0;
  };

  /// It must see all calls, in order. The place means something only for a command.
  Place see(const Call& call);
  /// Whether the command ends before the last one of that stream begins.
  bool precedes(Place earlier, ObjectId stream) const { return has(streams_.at(stream), earlier); }
  /// Whether a wait has told the host of its end.
  bool has_ended(Place command) const { return has(known_to_host_, command); }

 private:
  using Clock = std::map<ObjectId, std::uint64_t>;

  static bool has(const Clock& clock, Place place);
  Clock& enqueue(ObjectId stream);

  std::map<ObjectId, Clock> streams_;  ///< the legacy default one has the id zero
  std::map<ObjectId, Clock> events_;
  std::set<ObjectId> blocking_;
  Clock known_to_host_;
};

}  // namespace clrepro::cuda

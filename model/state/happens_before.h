// Which commands are sure to end before which others begin, and which the host knows to have ended.
// CompletionTracker answers what a wait reveals; this answers for any two commands, by vector clocks.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "format/call.h"

namespace clrepro {

class HappensBefore {
 public:
  /// A command, as a place in a chain of commands that run one after the other.
  struct Place {
    std::size_t chain = 0;
    std::uint64_t number = 0;
  };

  /// Takes in a call that is being made. Returns the place of its command, unless its order cannot be told,
  /// as when a user event holds it back. A wait counts from its start, so that no other thread's calls are
  /// taken for unordered.
  std::optional<Place> enter(const Call& call);
  void enter(const CallbackBegin& begin);

  /// Whether the earlier command ends before the one that was entered last begins.
  bool precedes_last(Place earlier) const {
    return has(last_.clock, earlier) || has(known_before_last_, earlier);
  }
  /// Whether the host knew of its end before the last call.
  bool had_ended(Place command) const { return has(known_before_last_, command); }
  bool has_ended(Place command) const { return has(known_, command); }

 private:
  /// For each chain, the number of its last command that comes before.
  using Clock = std::vector<std::uint64_t>;
  struct Moment {
    Clock clock;
    std::vector<ObjectId> gates;  ///< the user events that it waits for
  };
  struct Queue {
    bool out_of_order = false;
    Moment barrier;
    Moment all;
  };

  static bool has(const Clock& clock, Place place) {
    return place.chain < clock.size() && clock[place.chain] >= place.number;
  }
  void join(Moment& moment, const Moment& earlier) const;
  Moment end_of_events(const std::vector<ObjectId>& events) const;
  void learn(const Moment& reached);
  std::optional<Place> enqueue(const Call& call);
  Place next_place();

  std::unordered_map<ObjectId, Queue> queues_;
  std::unordered_map<ObjectId, Moment> events_;
  std::unordered_map<ObjectId, ObjectId> owners_;  ///< a callback's event, a command buffer's queue
  std::unordered_map<ObjectId, Clock> set_at_;     ///< what the host knew when it set a user event
  Clock ends_;                                     ///< of all chains
  Clock known_;
  Clock known_before_last_;
  Moment last_;
};

}  // namespace clrepro

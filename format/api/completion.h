// What the host may conclude about unfinished commands from the calls it made: which have finished once a
// wait returns, and which cannot start until a user event is set. It asks the driver nothing,
// since markers and callbacks of its own would change what the driver does.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "format/api/function.h"
#include "format/api/token.h"

namespace clrepro {

class Completion {
  struct Node;

 public:
  /// The user's name for something that it wants back when its command is known to have finished.
  using Ticket = std::uint64_t;
  /// A moment in the order of commands. It is empty when no ticket or user event comes before it.
  using Point = std::shared_ptr<Node>;

  void add_queue(ObjectId queue, bool out_of_order);
  void add_user_event(ObjectId event);
  void set_user_event(ObjectId event);
  /// Drops what is known of a queue or event that no later call can name.
  void forget(ObjectId object);

  /// The end of a command that is being queued.
  Point enqueue(ObjectId queue, Trait trait, std::span<const ObjectId> wait_list, ObjectId event,
                std::span<const Ticket> tickets = {});
  /// Takes back the latest command of the queue, which the driver has refused.
  void withdraw(ObjectId queue, ObjectId event);
  /// The end of all that a queue holds now.
  Point end_of_queue(ObjectId queue) const;
  Point end_of_events(std::span<const ObjectId> events) const;

  /// The user events, not yet set, that must be set before the point can be reached.
  static std::vector<ObjectId> gates(const Point& point);
  /// Notes that the point has been reached. Returns the tickets up to it that were not returned before.
  static std::vector<Ticket> reach(const Point& point);

  /// The queues that have not been forgotten.
  std::vector<ObjectId> queues() const;

 private:
  struct Queue {
    bool out_of_order = false;
    Point barrier;  ///< what every new command waits for
    Point all;
    Point earlier_barrier;  ///< both as they were before the latest command
    Point earlier_all;
  };
  static Point join(std::vector<Point> before, std::span<const Ticket> tickets = {});

  std::unordered_map<ObjectId, Queue> queues_;
  std::unordered_map<ObjectId, Point> events_;
};

}  // namespace clrepro

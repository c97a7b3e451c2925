#include "format/api/completion.h"

#include <algorithm>
#include <utility>

namespace clrepro {

struct Completion::Node {
  struct Gate {
    ObjectId event{};
    bool open = false;
  };

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  // A chain of a million unfinished commands must not be destroyed by recursion.
  ~Node() {
    while (!before.empty()) {
      const Point last = std::move(before.back());
      before.pop_back();
      if (last.use_count() == 1)
        for (Point& earlier : std::exchange(last->before, {})) before.push_back(std::move(earlier));
    }
  }

  std::vector<Point> before;
  std::vector<Ticket> tickets;
  std::vector<std::shared_ptr<Gate>> gates;  ///< of this node and all before it
  bool reached = false;
};

void Completion::add_queue(ObjectId queue, bool out_of_order) { queues_[queue].out_of_order = out_of_order; }

void Completion::add_user_event(ObjectId event) {
  const Point node = events_[event] = std::make_shared<Node>();
  node->gates.push_back(std::make_shared<Node::Gate>(Node::Gate{event}));
}

void Completion::set_user_event(ObjectId event) {
  const auto found = events_.find(event);
  if (found == events_.end()) return;
  for (const auto& gate : found->second->gates)
    if (gate->event == event) {
      gate->open = found->second->reached = true;
      events_.erase(found);
      return;
    }
}

void Completion::forget(ObjectId object) {
  if (events_.erase(object) == 0) queues_.erase(object);
}

Completion::Point Completion::join(std::vector<Point> before, std::span<const Ticket> tickets) {
  std::erase_if(before, [](const Point& point) { return !point || point->reached; });
  before.erase(std::unique(before.begin(), before.end()), before.end());
  if (tickets.empty() && before.size() <= 1) return before.empty() ? nullptr : before.front();
  const Point node = std::make_shared<Node>();
  for (const Point& earlier : before)
    for (const auto& gate : earlier->gates)
      if (!gate->open && std::ranges::find(node->gates, gate) == node->gates.end())
        node->gates.push_back(gate);
  node->before = std::move(before);
  node->tickets.assign(tickets.begin(), tickets.end());
  return node;
}

Completion::Point Completion::enqueue(ObjectId queue_id, Trait trait, std::span<const ObjectId> wait_list,
                                      ObjectId event, std::span<const Ticket> tickets) {
  Queue& queue = queues_[queue_id];
  const bool after_all =
      !queue.out_of_order || (wait_list.empty() && (trait == Trait::marker || trait == Trait::barrier));
  Point end = after_all ? queue.all : queue.barrier;
  if (end && end->reached) end = nullptr;
  if (!wait_list.empty() || !tickets.empty()) end = join({end, end_of_events(wait_list)}, tickets);
  queue.earlier_barrier = queue.barrier;
  queue.earlier_all = std::exchange(queue.all, after_all ? end : join({queue.all, end}));
  if (trait == Trait::barrier) queue.barrier = end;
  if (end && event != ObjectId{}) events_[event] = end;
  return end;
}

void Completion::withdraw(ObjectId queue_id, ObjectId event) {
  Queue& queue = queues_[queue_id];
  queue.barrier = queue.earlier_barrier;
  queue.all = queue.earlier_all;
  events_.erase(event);
}

Completion::Point Completion::end_of_queue(ObjectId queue) const {
  const auto found = queues_.find(queue);
  return found == queues_.end() ? nullptr : found->second.all;
}

Completion::Point Completion::end_of_events(std::span<const ObjectId> events) const {
  std::vector<Point> ends;
  for (const ObjectId event : events)
    if (const auto found = events_.find(event); found != events_.end()) ends.push_back(found->second);
  return join(std::move(ends));
}

std::vector<ObjectId> Completion::gates(const Point& point) {
  std::vector<ObjectId> events;
  if (point && !point->reached)
    for (const auto& gate : point->gates)
      if (!gate->open) events.push_back(gate->event);
  return events;
}

std::vector<Completion::Ticket> Completion::reach(const Point& point) {
  std::vector<Ticket> tickets;
  if (!point || point->reached) return tickets;
  for (std::vector<Point> todo{point}; !todo.empty();) {
    const Point node = std::move(todo.back());
    todo.pop_back();
    if (std::exchange(node->reached, true)) continue;
    for (const Ticket ticket : std::exchange(node->tickets, {})) tickets.push_back(ticket);
    for (Point& earlier : std::exchange(node->before, {})) todo.push_back(std::move(earlier));
  }
  std::ranges::sort(tickets);
  return tickets;
}

std::vector<ObjectId> Completion::queues() const {
  std::vector<ObjectId> ids;
  ids.reserve(queues_.size());
  for (const auto& [id, queue] : queues_) ids.push_back(id);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace clrepro

// Decides which thread plays each step, and when. Steps always start in the recorded order.
//
// An actor is a thread of ours. The main one plays every recorded thread, unless --threads gives each its
// own. When the driver calls back, its thread becomes an actor for the steps of that callback; if their turn
// does not come soon, it returns to the driver and leaves them to the others. The baton guards the Player: a
// call that nothing overlapped keeps it until it returns, an open one gives it up while it is in the driver.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <random>
#include <thread>

#include "format/reader.h"
#include "replay/opencl/player/player.h"

namespace clrepro {

class Schedule {
 public:
  Schedule(Reader& reader, Player& player, bool threads)
      : reader_(reader), player_(player), threads_(threads) {}

  /// Returns whether nothing is left that could call back, so that this object may be destroyed.
  bool run();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Actor = std::thread::id;
  struct OpenCall {
    Playing playing;
    std::size_t callbacks = 0;  ///< that its lane was in when it began
    Actor actor = {};
    bool returned = false;
  };
  struct Registration {
    Schedule* schedule = nullptr;
    ObjectId linked{};
    Completion::Point end = {};
    bool certain = false;  ///< the driver will call it, once that point is reached
    bool once = true;
    bool arrived = false;  ///< or was given up
    Word object = 0;
    std::optional<Actor> visitor = {};
    bool ended = false;
  };
  struct Lane {
    Actor home;
    std::vector<std::pair<Actor, std::shared_ptr<Registration>>> callbacks;
    std::vector<std::shared_ptr<OpenCall>> open;
  };
  enum class Turn { mine, wait, return_first };

  void act(Lock& lock, const Registration* visit);
  bool load();
  Lane& lane_of(const Step& step);
  Actor actor_for(const Step& step);
  Turn turn();
  template <class Work>
  void with_baton(Lock& lock, Work work);

  void play_step(Lock& lock);
  void play_alone();
  void play_whole_call(Playing& playing);
  void play_call(Lock& lock, Call call, Lane& lane);
  void play_open_call(Lock& lock, const std::shared_ptr<OpenCall>& call, bool meets_next);
  void begin_callback(Lock& lock, Lane& lane);
  void register_callback(Playing& playing);
  template <class... Rest>
  static void CL_CALLBACK called_back(Native object, Rest... rest);
  void visit(const std::shared_ptr<Registration>& registration, Word object);

  Reader& reader_;
  Player& player_;
  const bool threads_;
  const Actor main_ = std::this_thread::get_id();

  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::optional<Step> step_;
  bool exhausted_ = false;
  std::optional<Actor> baton_;
  std::map<ThreadId, Lane> lanes_;
  std::unordered_map<ObjectId, std::shared_ptr<Registration>> registrations_;
  std::list<std::thread> actors_;
  int in_driver_ = 0;  ///< open calls
  bool has_callbacks_ = false;
  int visits_given_up_ = 0;
  std::atomic<std::uint64_t> meetings_ = 0;  ///< counts the times that overlapping calls were released
  std::minstd_rand jitter_{std::random_device()()};
};

}  // namespace clrepro

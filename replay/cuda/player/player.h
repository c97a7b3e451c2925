// Plays the steps of a CUDA trace in their order, on one thread.
#pragma once

#include "format/writer.h"
#include "model/memory/finite_check.h"
#include "model/memory/tensor_overrun.h"
#include "replay/cuda/player/access_watcher.h"
#include "replay/cuda/player/finite_scan.h"
#include "replay/cuda/player/memory.h"
#include "replay/cuda/player/refusal.h"
#include "replay/player_support.h"

namespace clrepro::cuda {

class Player {
 public:
  Player(const PlayerJob& job, const Metadata& recorded, const Reservations& reservations,
         std::shared_ptr<ChunkStore> store, Progress& progress);

  /// If a kernel died in the recording, waits for each launch shortly before, which names the kernel without
  /// a second run. Since that could hide a race, it does so only after all streams but one have had their
  /// last commands.
  void step_through_last_launches(const std::map<ObjectId, std::uint64_t>& last_commands);

  /// These end the process at a failure. They throw Obstacle and Error.
  void play(const Step& step);
  void finish();
  /// After `finish`. Returns whether the context is as it was, and so fit for another job.
  bool release_all();

 private:
  void play_call(const Call& call);
  [[noreturn]] void fail(const Call& call, CUresult status);
  RefusedKernel refused_kernel(const Call& launch) const;
  void check_image(const Call& call, CUresult status) const;
  // Each runs one operation of the call, and throws DriverError.
  void run(const op::Invoke& function, const Call& call);
  void run(const op::Wait& wait, const Call& call);
  void run(const op::LoadModule& load, const Call& call);
  void run(const op::FindVariable& variable, const Call& call);
  void run(const op::Launch& launch, const Call& call);
  void run(const op::CreateView& view, const Call& call);
  void run(const op::BeginGraph&, const Call&) {
    note_adaptation("each graph runs as its nodes, one after the other");
  }
  static void run(const op::CannotRun& refusal, const Call&) { throw Obstacle{refusal.reason}; }
  void run(const auto& on_memory, const Call&) { memory_.run(on_memory); }
  void note_adaptation(const std::string& sentence);

  // In transfers.cpp.
  void run(const op::Copy& copy, const Call& call);
  void upload(CUdeviceptr destination, const Value& data, CUstream stream);
  void copy_box(const op::Copy& copy, std::string& plain);
  void store(const HostRange& range) const;
  void check(const Readback& read);
  std::optional<KernelArgument> argument_read_by(std::uint64_t call) const;
  void observe_read(const Call& call);

  // In watching.cpp.
  void leave_unchecked(const std::string& sentence);
  /// Whether both ends lie in living allocations.
  bool is_readable(std::uint64_t recorded, std::uint64_t size) const;
  std::string read_address(std::uint64_t recorded, std::uint64_t size) const;
  std::string read_unless_finite(const Tensor& tensor);
  std::optional<std::string> read_allocation(ObjectId id) const;
  void send_memory(std::uint64_t before_call);
  void note_contents(const Call& call);
  /// What --check and --nan have seen before a launch.
  struct LaunchChecks {
    std::optional<FiniteCheck> finite;
    std::optional<TensorOverrunCheck> overrun;
    bool follows_nans = false;
  };
  LaunchChecks begin_checks(const Call& launch);
  void end_checks(LaunchChecks& checks, const Call& launch);
  void end_nan_check();
  /// Remembers the arguments whose types a later read may need, and hashes their memory if that is asked for.
  void see_arguments(const Call& launch);

  template <class Handle>
  Handle handle(const op::Object& object) const {
    const auto found = handles_.find(object.id);
    return found == handles_.end() ? nullptr : static_cast<Handle>(found->second);
  }

  const PlayerJob& job_;
  const Metadata recorded_;
  const std::shared_ptr<ChunkStore> store_;
  Progress& progress_;
  /// It comes before the driver. Null unless the job has a plan for it.
  const std::unique_ptr<AccessWatcher> watcher_ =
      job_.options.access_plan.empty() ? nullptr : std::make_unique<AccessWatcher>(job_.options);
  const Driver& driver_ = open_driver();
  const Gpu gpu_;
  ReplayMemory memory_;
  Lowering lowering_;
  State state_;
  const ReadAddress read_address_ = [this](std::uint64_t address, std::uint64_t size) {
    return read_address(address, size);
  };
  Contents contents_;  ///< this and the next two are kept only for --nan
  FiniteScan finite_scan_{driver_};
  NanOrigins nan_origins_{[this](const Tensor& tensor) { return read_unless_finite(tensor); }};
  std::unordered_map<ObjectId, void*> handles_;
  std::map<ObjectId, std::string> images_;  ///< by module; a driver may go on using them
  struct Unfinished {
    std::size_t count = 0;
    std::uint64_t call = 0;  ///< the last, like the kernel
    ObjectId kernel{};
  };
  std::map<ObjectId, Unfinished> launches_;               ///< by stream
  std::map<std::uint64_t, std::string> plain_reads_;      ///< by call, until they are checked
  std::map<std::uint64_t, std::uint64_t> read_sources_;   ///< the addresses of the last reads, by call
  std::map<std::uint64_t, KernelArgument> typed_memory_;  ///< by address, as the last launch there had it
  std::uint64_t stepwise_from_ = UINT64_MAX;              ///< the number of a call
  std::size_t free_at_first_ = 0;
  bool has_changed_context_ = false;  ///< for good: a limit, or the numbers that textures get
  std::string staging_;
  std::set<std::string> told_;  ///< to the runner
  Call last_call_ = make_call(Row::CtxSynchronize);
  std::optional<Writer> observed_;
  SyncLog sync_log_{job_.files.sync_log};
};

}  // namespace clrepro::cuda

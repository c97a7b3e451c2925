// Launches a rewritten kernel in the place of the trace's own, and tells the runner what it logged. The
// trace's programs and kernels stay as they are, so all other calls go as in any replay.
#pragma once

#include <set>

#include "replay/opencl/accesses/log.h"
#include "replay/opencl/player/arguments.h"
#include "replay/opencl/player/memory_reader.h"
#include "replay/opencl/player/written_bytes.h"
#include "replay/run.h"

namespace clrepro {

class CheckedLaunches {
 public:
  /// Makes a call of the trace again, for another kernel. Returns its status.
  using Repeat = std::function<cl_int(const Call& call, cl_kernel kernel)>;

  CheckedLaunches(const RunOptions& options, const cl_icd_dispatch& cl, const State& state,
                  const Handles& handles, const Blocks& blocks, MemoryReader& memory, Repeat repeat);

  /// Each call, once the state has it.
  void see(const Call& call);
  bool wants(const Call& launch) const { return std::ranges::binary_search(plan_.launches, launch.index); }
  /// Before `see`: the kernel to launch, with its arguments; null if the trace's own must run.
  cl_kernel prepare(const Call& launch);
  /// The trace's own kernel runs instead.
  void give_up(const Call& launch, std::string reason);
  /// Once a prepared launch has ended. Returns whether the replay may end here for a fault.
  bool finish(const Call& launch);
  /// Whether no later call matters.
  bool is_done_after(std::uint64_t call) const { return call >= last_call_; }

 private:
  struct Log {
    cl_mem buffer = nullptr;
    std::uint64_t size = 0;
  };
  /// Where one of the launch's maps lies in `upload_`.
  struct Map {
    std::uint64_t at = 0;
    std::uint64_t size = 0;
    std::uint64_t before = 0;  ///< as in the region
  };

  cl_kernel kernel_for(ObjectId id, std::string& obstacle);
  opencl::access_log::Region region_of(std::uint32_t index, opencl::access_log::ParameterSort sort,
                                       const Argument& argument);
  std::uint64_t add_map(Map& map, std::uint64_t size, const std::string* contents);
  void describe_launch(const Call& launch);
  bool transfer(bool writes, std::uint64_t word, std::uint64_t size, void* data);
  std::vector<opencl::access_log::Record> read_records(std::uint64_t word, std::uint64_t count);
  void take_records(std::uint64_t count, std::size_t program);
  void take_maps();
  bool has_run() const;
  bool can_clear_log(std::uint64_t size);

  const opencl::access_log::Plan plan_;
  const std::uint8_t fill_;
  std::uint64_t last_call_ = 0;
  const cl_icd_dispatch& cl_;
  const State& state_;
  const Handles& handles_;
  const Blocks& blocks_;
  MemoryReader& memory_;
  const Repeat repeat_;

  WrittenBytes written_;
  std::map<ObjectId, std::map<std::uint64_t, Call>>
      settings_;  ///< the calls that set up each kernel, by index
  std::map<std::pair<std::size_t, ObjectId>, cl_program> programs_;  ///< by the plan's index and the context
  std::map<std::size_t, std::string> build_errors_;
  std::map<ObjectId, cl_kernel> kernels_;
  std::map<ObjectId, Log> logs_;                                          ///< by context
  std::set<std::tuple<std::size_t, std::uint32_t, std::uint16_t>> told_;  ///< program, site and problem

  // Of the launch in progress.
  std::optional<opencl::access_log::LaunchLog> launch_;
  ObjectId kernel_{};
  std::string upload_;  ///< the log from its header on
  std::map<ObjectId, Map> written_maps_;
  std::map<std::uint32_t, std::pair<Map, Map>> touched_maps_;  ///< of reads and of writes
};

}  // namespace clrepro

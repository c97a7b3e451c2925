// Allocations, and what the host and the device write into the memory that both can reach.
#pragma once

#include "capture/cuda/modules.h"
#include "capture/cuda/streams.h"

namespace clrepro::cuda_layer {

struct Block {
  Row made_by{};
  Word address = 0;
  Word size = 0;
  ObjectId id{};  ///< a module's variable has none before its first use
  Module* module = nullptr;
  std::string name = {};
  /// Of each piece of shared memory as a replay has it; empty before the first is recorded.
  std::vector<std::uint64_t> hashes = {};

  bool is_pool = false;  ///< a framework hands out its memory as tensors

  bool is_shared() const {
    return made_by == Row::MemHostAlloc || made_by == Row::MemHostRegister || made_by == Row::MemAllocManaged;
  }
};

class Memory {
 public:
  Memory(Log& log, Modules& modules, Streams& streams) : log_(log), modules_(modules), streams_(streams) {}

  /// Ends the allocating call that is open.
  void allocated(Row row, CUresult status, Word address, Word size);
  void add_variable(Module& module, const char* name, Word address, Word size);
  /// Forgets the block that begins there, and returns a pointer to it.
  Pointer free(Word address);
  /// Brings back a block that the driver has refused to free.
  void restore(Block block);
  /// After the context has ended. What pools and mappings hold belongs to the device, and stays.
  void free_all();
  Block* find(Word address);
  /// For the bytes of a new tensor.
  void note_pool(Word address, Word size);
  /// Invalid outside all blocks.
  Pointer pointer_to(Word address, const Extent& extent = {});
  std::map<Word, Block>& blocks() { return blocks_; }

  /// For data on its way into memory. Every later launch can follow a pointer in it.
  void note_stored_pointers(const Pointer& data);
  bool reaches_shared(const std::vector<std::string>& arguments);
  /// Records what the host has changed in the shared memory that these arguments reach, and returns that
  /// memory.
  std::vector<Pointer> prepare_launch(const std::vector<std::string>& arguments);
  /// The same for a part of one block. It leaves out what unfinished work may be writing.
  void record_host_writes(Block& block, Word address, Word size);
  bool is_being_written(Word address, Word size) const;
  /// For --check: this pinned memory is the source of an upload that may not have run yet.
  void watch_upload(const Pointer& source);
  /// A query that succeeds may be about another stream.
  enum class Watching : bool { ends, goes_on };
  /// Before a wait: records what the host has changed in those sources since.
  void record_changed_uploads(Watching watching = Watching::ends);
  /// Records the results of these calls.
  void finish(const std::set<std::uint64_t>& calls);
  /// For a trace that begins now.
  void forget_contents();

 private:
  template <class Visit>
  void for_each_watched(std::string_view bytes, const Visit& visit);
  template <class Visit>
  void for_each_changed_run(Block& block, Word address, Word size, const Visit& visit);
  /// Records the bytes of this piece that no unfinished work writes.
  void record_beside_work(Word address, Word size);
  std::vector<Block> take_overlapping(Word address, Word size);
  void erase(Word address);

  Log& log_;
  Modules& modules_;
  Streams& streams_;
  std::map<Word, Block> blocks_;
  std::map<Word, Word> watched_;  ///< the ends of shared blocks and of variables, by their addresses
  std::map<Word, Word> uploads_;  ///< the sizes of the watched sources, by their addresses
  std::set<Word> exposed_;        ///< the shared blocks that the host has stored a pointer to
  /// The managed blocks that a kernel was given. It may have stored the pointer, where the layer cannot see
  /// that.
  std::set<Word> given_to_kernels_;
};

}  // namespace clrepro::cuda_layer

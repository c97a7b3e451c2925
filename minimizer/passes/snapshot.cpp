// Replaces the commands before a launch by the data that they left, as the initial contents of the memory.
#include <algorithm>

#include "analysis/dependencies.h"
#include "format/api/opencl.h"
#include "minimizer/pass.h"
#include "minimizer/shrinking.h"
#include "minimizer/suspects.h"

namespace clrepro::passes {
namespace {

/// Memory that the calls from the cut on use, and that was made before it.
struct Saved {
  std::size_t position = 0;
  ObjectId block{};
  Extent extent;
  Value contents;
};

Call read_all(const Call& creation, const Saved& saved, const Value& queue) {
  const Host host({.block = saved.block, .extent = saved.extent});
  const auto shape = image_shape(creation);
  Call read = shape ? make_call(FunctionId::clEnqueueReadImage, {{"image", creation.result},
                                                                 {"origin", list_of(Triple{})},
                                                                 {"region", list_of(shape->region)}})
                    : make_call(FunctionId::clEnqueueReadBuffer,
                                {{"buffer", creation.result}, {"size", creation.arg("size")}});
  read.edit("command_queue") = queue;
  read.edit("blocking") = Number{CL_TRUE};
  read.edit("ptr") = host;
  return read;
}

std::vector<Saved> find_memory(const Trace& trace, const std::vector<bool>& kept, std::size_t cut) {
  std::vector<Saved> memory;
  auto block = static_cast<std::uint64_t>(Origins(trace).unused_id());
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (position >= cut || !kept[position] || !call.result.is<Handle>()) return;
    std::optional<Extent> extent;
    if (const auto shape = image_shape(call))
      extent = image_extent(shape->type, shape->pixel, shape->region, 0, 0);
    if (buffer_size(call) && call.row().find("host_ptr")) extent = Extent::linear(*buffer_size(call));
    if (extent) memory.push_back({position, ObjectId{block++}, *extent, {}});
  });
  return memory;
}

/// Runs the trace up to the cut, and reads the memory there.
bool fill_in(const Scene& scene, std::size_t cut, std::vector<Saved>& memory) {
  const Trace& trace = scene.trace;
  const Origins origins(trace);
  Draft probe(trace);
  for (std::size_t position = cut; position < trace.steps.size(); ++position) probe.drop(position);
  std::map<ObjectId, std::int64_t> queues;  // with their references
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (position >= cut || call.failed()) return;
    if (call.row().made == ObjectType::queue) ++queues[call.result.id()];
    if (call.function == FunctionId::clRetainCommandQueue) ++queues[object_of(call, ObjectType::queue)];
    if (call.function == FunctionId::clReleaseCommandQueue) --queues[object_of(call, ObjectType::queue)];
  });
  std::map<ObjectId, Value> queue_by_context;
  for (const auto& [queue, references] : queues)
    if (const Call* maker = origins.maker(queue); maker && references > 0) {
      probe.insert(cut, make_call(FunctionId::clFinish, {{"command_queue", Handle{queue}}}));
      queue_by_context[maker->arg("context").id()] = Handle{queue};
    }
  for (const Saved& saved : memory) {
    Call& creation = probe.edit(saved.position);
    creation.edit("flags") =
        Number{creation.arg("flags").number() & ~(CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)};
    if (const auto queue = queue_by_context.find(creation.arg("context").id());
        queue != queue_by_context.end())
      probe.insert(cut, read_all(creation, saved, queue->second));
  }
  const auto observed = scene.observe(probe.finish(), memory.size());
  if (!observed) return false;
  for (const auto& step : observed->steps)
    if (const auto* read = std::get_if<Readback>(step.get()); read && read->kept)
      for (Saved& saved : memory)
        if (saved.block == read->range->block)
          saved.contents = trace.store->put(observed->store->read(read->range->contents));
  return true;
}

}  // namespace

Proposal snapshot(const Scene& scene) {
  const Trace& trace = scene.trace;
  const auto launches = suspect_launches(trace);
  // Each level cuts further back, for a failure that needs several launches or lies behind later ones.
  const std::size_t back = (std::size_t{1} << 3 * scene.level) - 1;
  const Call* failing = call_at(trace, failing_position(trace));
  const bool in_call = trace.metadata.outcome.site == Site::in_call && failing && !failing->blocks();
  if (scene.level > 0 && back >= launches.size()) return {};
  const std::size_t cut =
      launches.empty() || (in_call && scene.level == 0) ? failing_position(trace) : launches[back];

  std::vector<bool> kept(trace.steps.size());
  std::fill(kept.begin() + static_cast<std::ptrdiff_t>(cut), kept.end(), true);
  kept = with_needs(trace, std::move(kept), Follow::objects);
  const auto writers = with_needs(trace, kept, Follow::data);
  bool replaces_commands = false;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    replaces_commands |= writers[position] && !kept[position] && call.row().is_command();
  });
  std::vector<Saved> memory = find_memory(trace, kept, cut);
  Edits edits;
  if (replaces_commands && !memory.empty() && fill_in(scene, cut, memory))
    edits.add([kept, memory](Draft& draft) {
      draft.keep_only(kept);
      for (const Saved& saved : memory)
        if (!saved.contents.is<Null>())
          set_initial_data(draft.edit(saved.position), saved.block, saved.extent, saved.contents);
    });
  return edits.propose(Grouping::singly, replaces_commands && scene.level < 2);
}

}  // namespace clrepro::passes

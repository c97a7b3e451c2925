#include "report/opencl/survey.h"

#include <algorithm>

#include "format/opencl/opencl.h"

namespace clrepro::c {
namespace {

constexpr std::uint64_t largest_block = std::uint64_t{1} << 46;
constexpr std::uint64_t largest_answer = 16 << 20;

/// Calls `visit(position, call)`.
template <class Visit>
void for_each_call(const Trace& trace, Visit visit) {
  for (std::size_t position = 0; position < trace.steps.size(); ++position)
    if (const auto* call = std::get_if<Call>(trace.steps[position].get())) visit(position, *call);
}

bool makes_buffer(const Call& call) {
  return call.function == FunctionId::clCreateBuffer ||
         call.function == FunctionId::clCreateBufferWithProperties;
}

void survey_calls(const Trace& trace, Survey& survey) {
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (!call.result.is<Null>()) survey.makers.try_emplace(call.result.id(), &call);
    if (call.row().trait == Trait::build) survey.builds.try_emplace(call.arg("program").id(), &call);
    // A failure in loading or building a binary needs that binary.
    if (call.status != 0 && call.row().trait != Trait::query)
      survey.stay_binary.insert({call.result.id(), call.arg("program").id()});
    if (call.function == FunctionId::clSetUserEventStatus)
      survey.fails_an_event |= call.arg("execution_status").number() != CL_COMPLETE;
    for (const Param& param : call.row().params)
      if (param.kind == Kind::out && param.count >= 0)
        survey.longest_answer =
            std::max(survey.longest_answer, call.args[param.count].number() * param.width);
  });
  survey.longest_answer = std::min(survey.longest_answer, largest_answer);
}

void choose_checked(const Trace& trace, Survey& survey) {
  if (trace.metadata.outcome.kind() != OutcomeKind::wrong_result) return;
  for (const auto& step : trace.steps)
    if (const auto* read = std::get_if<Readback>(step.get());
        read && read->kept && read->range->contents.data_size() > 0)
      survey.checked.insert(read);
  const auto unmarked = [&](const Readback* read) { return read->call != trace.metadata.outcome.call; };
  if (!std::ranges::all_of(survey.checked, unmarked)) std::erase_if(survey.checked, unmarked);
}

void measure_blocks(const Trace& trace, Survey& survey) {
  for (const auto& step : trace.steps) {
    if (const auto* read = std::get_if<Readback>(step.get()); read && !survey.checked.contains(read))
      continue;
    const auto* call = std::get_if<Call>(step.get());
    for_each_value(*step, [&](const Value& value) {
      const auto* host = value.get<Host>();
      if (!host) return;
      Survey::Block& block = survey.blocks[(*host)->block];
      const Extent& extent = (*host)->extent;
      // A driver may copy the padding behind a new image's last row and slice.
      const std::uint64_t padded =
          call && call->row().made == ObjectType::memory
              ? std::max(extent.rows * extent.row_pitch, extent.slices * extent.slice_pitch)
              : 0;
      block.size =
          std::min(std::max(block.size, (*host)->offset + std::max(extent.span(), padded)), largest_block);
      block.backs_object |= call && call->row().made == ObjectType::memory &&
                            (call->arg("flags").number() & CL_MEM_USE_HOST_PTR);
      ++block.mentions;
    });
  }
  for (const auto& [id, block] : survey.blocks) survey.block_bytes += block.size;
}

void find_unwritten(const Trace& trace, Survey& survey) {
  std::unordered_map<ObjectId, std::uint64_t> fresh;  // with their sizes
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (makes_buffer(call) && call.arg("host_ptr").is<Null>())
      fresh[call.result.id()] = call.arg("size").number();
    const bool fills =
        call.function == FunctionId::clEnqueueWriteBuffer || call.function == FunctionId::clEnqueueFillBuffer;
    if (const auto whole = fresh.find(call.arg("buffer").id());
        fills && whole != fresh.end() && !call.failed() && whole->second == call.arg("size").number())
      fresh.erase(whole);
    for (std::size_t i = 0; i < call.args.size(); ++i) {
      const Param& param = call.row().params[i];
      const bool shares = call.row().made == ObjectType::memory;
      if (param.kind == Kind::argument || param.access == Access::reads || shares)
        for_each_value(call.args[i], [&](const Value& value) {
          if (fresh.contains(value.id())) survey.read_unwritten.insert(value.id());
        });
    }
  });
}

/// The buffer whose guard was hit, or all of them where the outcome does not say.
void choose_guarded(const Trace& trace, Survey& survey) {
  const Outcome& outcome = trace.metadata.outcome;
  if (outcome.kind() != OutcomeKind::out_of_bounds) return;
  std::unordered_map<ObjectId, ObjectId> arguments;  // of each kernel, the guilty one
  ObjectId guilty{};
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (makes_buffer(call) && !call.failed()) survey.guarded.insert(call.result.id());
    if (outcome.guard && call.function == FunctionId::clSetKernelArg &&
        call.arg("arg_index").number() == outcome.guard->argument)
      arguments[call.arg("kernel").id()] = call.arg("arg_value").id();
    if (call.row().trait == Trait::launch && call.index == (outcome.launch ? outcome.launch : outcome.call))
      guilty = arguments[call.arg("kernel").id()];
  });
  if (const auto maker = survey.makers.find(guilty);
      maker != survey.makers.end() && !makes_buffer(*maker->second))
    guilty = maker->second->arg("buffer").id();
  if (survey.guarded.contains(guilty)) survey.guarded = {guilty};
}

void follow_threads(const Trace& trace, Survey& survey) {
  struct Level {
    std::size_t position;
    Survey::CallbackUse* callback;  // null for a call
  };
  std::unordered_map<ThreadId, std::vector<Level>> levels;
  std::set<ThreadId> in_calls;
  std::unordered_map<ObjectId, std::size_t> last_use;  // by a call that has returned
  const auto note_uses = [&](std::size_t position) {
    for_each_value(*trace.steps[position], [&](const Value& value) {
      if (value.id() != ObjectId{}) last_use[value.id()] = std::max(last_use[value.id()], position);
    });
  };
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    const Step& step = *trace.steps[position];
    const ThreadId thread = thread_of(step);
    std::vector<Level>& stack = levels[thread];
    if (std::holds_alternative<CallEnd>(step) || std::holds_alternative<CallbackEnd>(step)) {
      if (stack.empty()) continue;
      if (!stack.back().callback) note_uses(stack.back().position);
      stack.pop_back();
      if (stack.empty()) in_calls.erase(thread);
    } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
      Survey::CallbackUse& use = survey.callbacks[begin->callback];
      if (!use.begin) use.begin = position;
      stack.push_back({position, &use});
    } else if (!std::holds_alternative<Readback>(step) ||
               survey.checked.contains(std::get_if<Readback>(&step))) {
      if (Survey::CallbackUse* const use = stack.empty() ? nullptr : stack.back().callback) {
        use->acts = true;
        for_each_value(step, [&](const Value& value) {
          const auto last = last_use.find(value.id());
          if (last != last_use.end() && last->second > use->registered && last->second < *use->begin)
            use->follows = std::max(use->follows.value_or(0), last->second);
        });
      }
      const auto* call = std::get_if<Call>(&step);
      if (call && stack.empty() && !in_calls.empty()) survey.overlaps = true;
      if (call && stack.empty() && call->open) in_calls.insert(thread);
      call && call->open ? stack.push_back({position, nullptr}) : note_uses(position);
      if (const auto at = call ? call->row().find(Kind::callback) : std::nullopt;
          at && call->args[*at].is<Callback>())
        survey.callbacks.try_emplace(call->args[*at].id(),
                                     Survey::CallbackUse{call, call->row().params[*at].notify, position});
    }
  }
}

/// Contexts, queues and builds are slow to make again, but what a round uses up must be made in it.
void find_repeatable(const Trace& trace, Survey& survey) {
  std::unordered_map<ObjectId, std::size_t> made;
  std::vector<std::pair<std::size_t, std::size_t>> used_up;  // where, and where it was made
  bool overlapped = false;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    const Function& row = call.row();
    const bool slow =
        row.made == ObjectType::context || row.made == ObjectType::queue || row.trait == Trait::build;
    overlapped |= call.open && !slow && row.trait != Trait::wait;
    if (slow && !call.open && !overlapped) survey.repeat_from = position + 1;
    for (std::size_t i = 0; i < row.params.size(); ++i) {
      const Param& param = row.params[i];
      const bool once = param.access == Access::releases ||
                        (param.access == Access::changes && param.type != ObjectType::kernel);
      if (const auto origin = made.find(call.args[i].id()); once && origin != made.end())
        used_up.emplace_back(position, origin->second);
      if (param.kind == Kind::makes) made[call.args[i].id()] = position;
    }
    made[call.result.id()] = position;
    made.erase(ObjectId{});
  });
  std::ranges::reverse(used_up);
  for (const auto& [position, origin] : used_up)
    if (position >= survey.repeat_from) survey.repeat_from = std::min(survey.repeat_from, origin);
}

}  // namespace

Survey::Survey(const Trace& trace) {
  for (const auto part : {survey_calls, choose_checked, measure_blocks, find_unwritten, choose_guarded,
                          follow_threads, find_repeatable})
    part(trace, *this);
}

}  // namespace clrepro::c

// What a replayed call gave back: its status, its objects and its memory.
#include <unistd.h>

#include <cstring>

#include "format/failure.h"
#include "format/opencl/query.h"
#include "replay/opencl/context_messages.h"
#include "replay/opencl/player.h"

namespace clrepro {
namespace {

cl_int status_in(const Playing& playing) {
  const Function& row = playing.call.row();
  if (!playing.function) return CL_SUCCESS;
  if (row.returns == Returns::status) return static_cast<cl_int>(playing.result);
  if (const auto status = row.find(Kind::status_out); status && !playing.call.args[*status].is<Invalid>())
    return *pointer<cl_int>(playing.arguments->words[*status]);
  return row.returns == Returns::object && playing.result == 0 ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                                               : CL_SUCCESS;
}

Word output_of(const Playing& playing, std::string_view name) {
  const auto position = playing.call.row().find(name);
  const Word address =
      position && !playing.call.args[*position].is<Invalid>() ? playing.arguments->words[*position] : 0;
  return address != 0 ? *pointer<Word>(address) : 0;
}

[[noreturn]] void leave_process() {
  std::fflush(nullptr);
  ::_exit(0);
}

}  // namespace

void end_with(const Outcome& outcome) {
  std::fflush(nullptr);
  send_note(outcome);
  leave_process();
}

void end_with_exception() {
  try {
    throw;
  } catch (const Obstacle& obstacle) {
    send_note(notes::CannotRun{obstacle.reason});
  } catch (const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    send_note(notes::Thrown{exception.what(), error ? error->exit_code : 2});
  }
  leave_process();
}

void Player::judge(const Playing& playing, cl_int status) {
  const Call& call = playing.call;
  const Outcome& recorded = recorded_.outcome;
  const bool marked =
      (recorded.kind() == OutcomeKind::api_error || recorded.kind() == OutcomeKind::build_error) &&
      recorded.call == call.index;
  if (!marked && (call.failed() || call.row().trait == Trait::query)) return;
  if (call.row().trait != Trait::build)
    end_with(failure_of(call.function, call.index, status, context_message(status)));
  const std::string log =
      builds_.log_of(call.row().returns == Returns::object ? playing.result : playing.arguments->words[0]);
  adaptation_.check_build_log(log);
  end_with(failure_of(call.function, call.index, status, log));
}

/// Before the call, which may run a callback that makes further calls.
void Player::count_references(const Call& call) {
  const Function& row = call.row();
  if (row.is_command())
    busy_queues_.insert(row.params[0].kind == Kind::handle ? call.args[0].id() : ObjectId{});
  if (row.id == FunctionId::clFinish && !call.open) busy_queues_.erase(call.args[0].id());
  if (row.id == FunctionId::clSetUserEventStatus && static_cast<cl_int>(call.args[1].number()) < 0)
    cancelled_ = true;
  if (row.arity != 1) return;
  const ObjectId id = call.args[0].id();
  if (Handles::Made* made = handles_.find(id); made && row.params[0].access == Access::retains)
    ++made->references;
  if (row.params[0].access != Access::releases || !handles_.release(id)) return;
  if (busy_queues_.erase(id) != 0 && !is_gated(id) && !cancelled_) {
    cl_event end = nullptr;
    if (cl_.clEnqueueMarkerWithWaitList(pointer<_cl_command_queue>(handles_[id]), 0, nullptr, &end) ==
        CL_SUCCESS)
      leftovers_.push_back(end);
  }
  ordering_.completion().forget(id);
  if (row.params[0].type == ObjectType::program) builds_.forget(id);
  if (row.params[0].type == ObjectType::memory) shadows_.forget(id);
}

void Player::bind_block(const Playing& playing) {
  const Call& call = playing.call;
  const auto* recorded = call.result.get<Host>();
  HostBlock block{pointer<char>(playing.result), call.arg("size").number(),
                  recorded ? (*recorded)->address : 0};
  if (call.row().made == ObjectType::shared_memory) {
    block.shared = true;
    const bool is_coarse = call.function == FunctionId::clSVMAlloc &&
                           (call.arg("flags").number() & CL_MEM_SVM_FINE_GRAIN_BUFFER) == 0;
    if (call.function == FunctionId::clDeviceMemAllocINTEL ||
        (is_coarse && device_.description.type != CL_DEVICE_TYPE_CPU))
      block.maps = 0;
  } else if (recorded && call.row().find("image")) {
    Extent extent = (*recorded)->extent;
    extent.row_pitch = output_of(playing, "image_row_pitch");
    extent.slice_pitch = output_of(playing, "image_slice_pitch");
    if (extent.rows > 1 && extent.row_pitch != (*recorded)->extent.row_pitch)
      adaptation_.note("mapped images have this driver's pitches");
    block.pitched = extent;
    block.size = extent.span();
  }
  blocks_.add(call.result.id(), std::move(block));
}

/// The driver may use the memory behind CL_MEM_USE_HOST_PTR until it destroys the object.
void Player::keep_backing(const Playing& playing) {
  if (playing.arguments->blocks.empty() || (playing.call.arg("flags").number() & CL_MEM_USE_HOST_PTR) == 0)
    return;
  cl_.clSetMemObjectDestructorCallback(
      pointer<_cl_mem>(playing.result), [](cl_mem, void* hold) { delete static_cast<BlockHold*>(hold); },
      new BlockHold(playing.arguments->blocks.front()));
}

void Player::bind_results(Playing& playing) {
  const Call& call = playing.call;
  const Function& row = call.row();
  const Words& words = playing.arguments->words;
  for (std::size_t i = 0; i < row.arity; ++i) {
    const Param& param = row.params[i];
    const Value& arg = call.args[i];
    if (param.kind == Kind::makes && arg.is<Handle>())
      handles_.bind(arg.id(), param.type, *pointer<Word>(words[i]));
    if (param.kind == Kind::makes_many && row.trait != Trait::query) {
      const auto names = call.arg("kernel_names").items();
      const std::span made(pointer<Word>(words[i]),
                           std::min<std::size_t>(arg.items().size(), call.args[param.count].number()));
      for (std::size_t at = 0; at < made.size(); ++at) {
        const std::string name =
            names.empty() || made[at] == 0
                ? ""
                : ask_text(cl_.clGetKernelInfo, pointer<_cl_kernel>(made[at]), CL_KERNEL_FUNCTION_NAME);
        const std::size_t position = std::ranges::find(names, name, &Value::text) - names.begin();
        handles_.bind(arg.items()[position < std::min(names.size(), made.size()) ? position : at].id(),
                      param.type, made[at]);
      }
    }
    // The host may still write to a mapping while a user event holds its unmap back.
    const bool held_back = row.id == FunctionId::clEnqueueUnmapMemObject && is_gated(call.args[0].id());
    if ((param.kind == Kind::host || param.kind == Kind::pointers) && param.access == Access::releases &&
        !call.arg("pfn_notify").is<Callback>() && !held_back)
      for_each_value(arg, [&](const Value& freed) { blocks_.remove(freed.id()); });
    if (param.name == "svm_ptr" && param.rule == Rule::address && row.is_command() &&
        !playing.arguments->blocks.empty()) {
      int& maps = playing.arguments->blocks.front()->maps;
      maps = std::max(maps + (param.access == Access::changes ? -1 : 1), 0);
    }
    if (param.kind == Kind::out && param.name == "sync_point" && arg.data_size() == sizeof(cl_uint)) {
      cl_uint recorded = 0;
      std::memcpy(&recorded, arg.text().data(), sizeof recorded);
      sync_points_[static_cast<Word>(call.args[0].id()) << 32 | recorded] = *pointer<cl_uint>(words[i]);
    }
  }
  if (row.returns != Returns::object || playing.result == 0) return;
  if (row.made == ObjectType::mapping || row.made == ObjectType::shared_memory) return bind_block(playing);
  if (!handles_.find(call.result.id())) handles_.bind(call.result.id(), row.made, playing.result);
  if (row.made == ObjectType::memory) keep_backing(playing);
}

void Player::write_observed(Playing& playing, cl_int status) {
  constexpr std::uint64_t longest_answer = std::uint64_t{1} << 20;
  Call& call = *playing.original;
  if (playing.arguments) call.status = status;
  const auto answer = call.row().find(Role::answer);
  if (answer && playing.arguments && status == CL_SUCCESS &&
      (call.args[*answer].is<Out>() || call.args[*answer].is<Bytes>())) {
    const std::uint64_t room = std::min(call.arg("param_value_size").number(), longest_answer);
    const Word told = output_of(playing, "param_value_size_ret");
    call.args[*answer] =
        Bytes(pointer<char>(playing.arguments->words[*answer]), told != 0 ? std::min(told, room) : room);
  }
  observed_->write(call, *store_);
}

void Player::complete(Playing& playing) {
  const Call& call = playing.call;
  const cl_int status = status_in(playing);
  if (playing.original) write_observed(playing, status);
  if (!playing.arguments) return;
  if (status != CL_SUCCESS) judge(playing, status);
  if (status == CL_SUCCESS) shadows_.after(call, playing.arguments->words);
  if (status == CL_SUCCESS || (call.row().trait == Trait::build && playing.result != 0))
    bind_results(playing);
  // A transfer that failed in the recording has no ticket to hold its memory.
  if (status == CL_SUCCESS && call.failed()) transfers_[~call.index] = {playing.arguments->blocks};
  if (job_.options.finish_each && status == CL_SUCCESS && call.row().trait == Trait::launch && !cancelled_)
    for (const ObjectId queue : busy_queues_)
      if (!is_gated(queue)) finish_queue(handles_[queue], call.index);
}

void Player::release_all() {
  std::vector<std::pair<ObjectId, Handles::Made>> all(handles_.all().begin(), handles_.all().end());
  std::ranges::sort(all, std::greater(), [](const auto& entry) { return entry.first; });
  static bool has_kept_context = false;
  for (auto& [id, made] : all)
    if (job_.options.keep_context && made.type == ObjectType::context &&
        !std::exchange(has_kept_context, true))
      made.references = 0;
  for (const auto& [id, made] : all)
    for (const Function& row : functions()) {
      if (row.arity != 1 || row.params[0].type != made.type || row.params[0].access != Access::releases ||
          made.type == ObjectType::device)
        continue;
      for (std::int64_t i = 0; i < made.references && made.handle != 0; ++i)
        clrepro::invoke(functions_[static_cast<std::size_t>(row.id)], {made.handle});
    }
}

}  // namespace clrepro

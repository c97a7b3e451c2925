// What a replayed call gave back: its status, its objects and its memory.
#include <cstring>

#include "format/failure.h"
#include "format/opencl/query.h"
#include "model/api.h"
#include "model/editing/dependencies.h"
#include "replay/opencl/player/context_messages.h"
#include "replay/opencl/player/player.h"

namespace clrepro {
namespace {

cl_int status_in(const Playing& playing) {
  const Function& row = playing.call.row();
  if (!playing.function) return CL_SUCCESS;
  if (row.returns == Returns::status) return static_cast<cl_int>(playing.result);
  if (const auto status = row.find(Kind::status_out); status && !playing.call.args[*status].is<Invalid>())
    return playing.arguments->words[*status] != 0 ? *pointer<cl_int>(playing.arguments->words[*status])
                                                  : playing.asked_status;
  return row.returns == Returns::object && playing.result == 0 ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                                               : CL_SUCCESS;
}

Word output_of(const Playing& playing, Role role) {
  const auto position = playing.call.row().find(role);
  const Word address =
      position && !playing.call.args[*position].is<Invalid>() ? playing.arguments->words[*position] : 0;
  return address != 0 ? *pointer<Native>(address) : 0;
}

void CL_CALLBACK drop_hold(cl_mem, void* hold) { delete static_cast<BlockHold*>(hold); }

}  // namespace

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
      builds_.log_of(call.row().returns == Returns::object ? playing.result : playing.word(Role::program));
  adaptation_.check_build_log(log);
  end_with(failure_of(call.function, call.index, status, log));
}

/// Before the call, which may run a callback that makes further calls.
void Player::follow(const Call& call) {
  state_.forget_long_dead(call.index, [this](ObjectId id) {
    handles_.forget(id);
    reads_.forget(id);
    backings_.erase(id);
  });
  state_.apply(call.index, call);
  if (job_.options.verify || job_.options.nan) reads_.see(call);
  if (checked_) checked_->see(call);
  if (job_.options.strict && job_.options.launches != LaunchChoice()) follow_chosen_results(call);
  const ObjectId queue = call.find(Role::queue).id();
  if (call.row().is_command()) busy_queues_.insert(queue);
  if (call.row().trait == Trait::wait && !call.open) busy_queues_.erase(queue);
  if (const auto set = call.as<Meaning::set_user_event>())
    cancelled_ |= static_cast<cl_int>(set[Role::execution_status].number()) < 0;
  if (call.meaning() != Meaning::release) return;
  const ObjectId id = object_of(call, Access::releases);
  if (const Object* object = state_.object(id); object && object->references == 0) note_last_release(id);
}

void Player::note_last_release(ObjectId id) {
  if (busy_queues_.erase(id) != 0 && !is_gated(id) && !cancelled_) {
    cl_event end = nullptr;
    if (cl_.clEnqueueMarkerWithWaitList(pointer<_cl_command_queue>(handles_[id]), 0, nullptr, &end) ==
        CL_SUCCESS)
      leftovers_.push_back(end);
  }
  tracker_.completion().forget(id);
  copies_.forget(id);
}

void Player::bind_block(const Playing& playing) {
  const Call& call = playing.call;
  const auto* recorded = call.result.get<Host>();
  HostBlock block{pointer<char>(playing.result), call.find(Role::size).number(),
                  recorded ? (*recorded)->address : 0};
  if (call.row().made == ObjectType::shared_memory) {
    block.shared = true;
    // A CPU lets the host touch coarse-grained SVM without a map, and applications do.
    const bool is_svm_on_cpu =
        call.function == FunctionId::clSVMAlloc && device_.description.type == CL_DEVICE_TYPE_CPU;
    if (!api_of(call).shape_of(call).host_visible && !is_svm_on_cpu) block.maps = 0;
  } else if (recorded && call.row().has(Role::host_row_pitch)) {
    Extent extent = (*recorded)->extent;
    extent.row_pitch = output_of(playing, Role::host_row_pitch);
    extent.slice_pitch = output_of(playing, Role::host_slice_pitch);
    if (extent.rows > 1 && extent.row_pitch != (*recorded)->extent.row_pitch)
      adaptation_.note("mapped images have this driver's pitches");
    block.pitched = extent;
    block.size = extent.span();
  }
  blocks_.add(call.result.id(), std::move(block));
}

/// The driver may use the memory behind CL_MEM_USE_HOST_PTR until it destroys the object.
void Player::keep_backing(const Playing& playing) {
  if (playing.arguments->blocks.empty() || !api_of(playing.call).shape_of(playing.call).lent) return;
  backings_[playing.call.result.id()] = playing.arguments->blocks.front();
  cl_.clSetMemObjectDestructorCallback(pointer<_cl_mem>(playing.result), drop_hold,
                                       new BlockHold(playing.arguments->blocks.front()));
}

void Player::bind_results(Playing& playing) {
  const Call& call = playing.call;
  const Function& row = call.row();
  const Words& words = playing.arguments->words;
  for (std::size_t i = 0; i < row.arity; ++i) {
    const Param& param = row.params[i];
    const Value& arg = call.args[i];
    if (param.kind == Kind::makes && arg.is<Handle>()) handles_.bind(arg.id(), *pointer<Native>(words[i]));
    if (param.kind == Kind::makes_many && row.trait != Trait::query) {
      const auto names = call.find(Role::names).items();
      const std::span made(pointer<Native>(words[i]),
                           std::min<std::size_t>(arg.items().size(), call.args[param.count].number()));
      for (std::size_t at = 0; at < made.size(); ++at) {
        const std::string name =
            names.empty() || made[at] == 0
                ? ""
                : ask_text(cl_.clGetKernelInfo, pointer<_cl_kernel>(made[at]), CL_KERNEL_FUNCTION_NAME);
        const std::size_t position = std::ranges::find(names, name, &Value::text) - names.begin();
        handles_.bind(arg.items()[position < std::min(names.size(), made.size()) ? position : at].id(),
                      made[at]);
      }
    }
    // The host may still write to a mapping while a user event holds its unmap back.
    const bool held_back = row.meaning == Meaning::unmap && is_gated(call.find(Role::queue).id());
    if ((param.kind == Kind::host || param.kind == Kind::pointers) && param.access == Access::releases &&
        !call.find(Kind::callback).is<Callback>() && !held_back)
      for_each_value(arg, [&](const Value& freed) { blocks_.remove(freed.id()); });
    if (param.role == Role::pointer && (row.meaning == Meaning::map || row.meaning == Meaning::unmap) &&
        !row.has(Role::memory) && !playing.arguments->blocks.empty()) {
      int& maps = playing.arguments->blocks.front()->maps;
      maps = std::max(maps + (row.meaning == Meaning::unmap ? -1 : 1), 0);
    }
    if (param.role == Role::sync_point && arg.data_size() == sizeof(cl_uint)) {
      cl_uint recorded = 0;
      std::memcpy(&recorded, arg.text().data(), sizeof recorded);
      sync_points_[static_cast<Word>(call.find(Role::command_buffer).id()) << 32 | recorded] =
          *pointer<cl_uint>(words[i]);
    }
  }
  if (row.returns != Returns::object || playing.result == 0) return;
  if (row.made == ObjectType::mapping || row.made == ObjectType::shared_memory) return bind_block(playing);
  if (!handles_.knows(call.result.id())) handles_.bind(call.result.id(), playing.result);
  if (row.made == ObjectType::memory) keep_backing(playing);
}

void Player::write_observed(Playing& playing, cl_int status) {
  constexpr std::uint64_t longest_answer = std::uint64_t{1} << 20;
  Call& call = *playing.original;
  if (playing.arguments) call.status = status;
  const auto answer = call.row().find(Role::answer);
  if (answer && playing.arguments && status == CL_SUCCESS &&
      (call.args[*answer].is<Out>() || call.args[*answer].is<Bytes>())) {
    const std::uint64_t room = std::min(call.find(Role::answer_room).number(), longest_answer);
    const Word told = output_of(playing, Role::answer_size);
    call.args[*answer] =
        Bytes(pointer<char>(playing.arguments->words[*answer]), told != 0 ? std::min(told, room) : room);
  }
  observed_->write(call, *store_);
}

void Player::complete(Playing& playing) {
  const Call& call = playing.call;
  gated_waits_.erase(call.index);
  cl_int status = status_in(playing);
  // A link that fails may give a program all the same, and only its status says so.
  if (call.meaning() == Meaning::link && status == CL_SUCCESS && call.find(Kind::status_out).is<Null>() &&
      !call.find(Kind::callback).is<Callback>() && builds_.has_failed(playing.result))
    status = CL_LINK_PROGRAM_FAILURE;
  if (playing.original) write_observed(playing, status);
  if (!playing.arguments) return;
  if (status != CL_SUCCESS) judge(playing, status);
  if (status == CL_SUCCESS) copies_.after(call, playing.arguments->words);
  if (status == CL_SUCCESS || (call.row().trait == Trait::build && playing.result != 0))
    bind_results(playing);
  // A transfer that failed in the recording has no ticket to hold its memory.
  if (status == CL_SUCCESS && call.failed()) transfers_[~call.index] = {playing.arguments->blocks};
  if (job_.options.finish_each && status == CL_SUCCESS && call.row().trait == Trait::launch && !cancelled_)
    for (const ObjectId queue : busy_queues_)
      if (!is_gated(queue)) finish_queue(handles_[queue], call.index);
  if (status == CL_SUCCESS) watch_after(playing);
}

void Player::release_all() {
  std::map<ObjectId, const Object*, std::greater<>> newest_first;
  for (const auto& [id, object] : state_.objects())
    if (object.references > 0 && object.type != ObjectType::device && handles_[id] != 0)
      newest_first[id] = &object;
  static bool has_kept_context = false;
  for (const auto& [id, object] : newest_first) {
    if (job_.options.keep_context && object->type == ObjectType::context &&
        !std::exchange(has_kept_context, true))
      continue;
    const Function* release = find_counting(ApiName::opencl, Meaning::release, object->type);
    for (std::int64_t i = 0; release && i < object->references; ++i)
      clrepro::invoke(functions_[static_cast<std::size_t>(release->id)], {handles_[id]});
  }
}

}  // namespace clrepro

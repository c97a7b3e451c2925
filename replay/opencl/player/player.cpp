// The steps of a replay up to the driver, and its end. results.cpp has the way back.
#include "replay/opencl/player/player.h"

#include <fmt/core.h>

#include "base/text.h"
#include "format/failure.h"
#include "format/opencl/query.h"
#include "format/quirks.h"
#include "model/api.h"
#include "model/opencl/missing_memory.h"
#include "replay/opencl/player/context_messages.h"
#include "replay/opencl/player/whole_stores.h"
#include "replay/opencl/simulation.h"

namespace clrepro {
namespace {

/// To an unwinder this is the outermost frame. So an exception or a panic that escapes the driver finds no
/// handler of ours, and ends the process where it would end a C program.
[[gnu::noinline]] Word call_driver(void* function, const Words& words, unsigned wide) {
#if defined(__x86_64__) && defined(__ELF__)
  asm volatile(".cfi_undefined rip" ::: "memory");
#elif defined(__aarch64__)
  asm volatile(".cfi_undefined x30" ::: "memory");
#endif
  const volatile Word result = invoke(function, words, wide);
  return result;
}

}  // namespace

Player::Player(const PlayerJob& job, const Driver& driver, const Metadata& recorded,
               std::shared_ptr<ChunkStore> store, Progress& progress)
    : job_(job),
      cl_(driver.cl),
      recorded_(recorded),
      store_(std::move(store)),
      progress_(progress),
      device_(driver.choose(job.options.place.device, recorded.device())),
      bound_(driver.bind(recorded, device_,
                         recorded.device() && same_driver(*recorded.device(), device_.description))),
      early_command_buffers_(has_early_command_buffers(cl_, device_.device)),
      state_(recorded),
      blocks_(*store_, job.options.fill),
      adaptation_(driver, device_, recorded, bound_),
      builds_(cl_, adaptation_, handles_, state_, *store_, job.options.unoptimized),
      from_source_(*store_, std::uint64_t{1} << 62),
      reads_(state_, blocks_, *store_, job.options.fill, progress),
      copies_(cl_, adaptation_, handles_, state_),
      memory_(cl_, functions_, state_, handles_, blocks_) {
  send_note(ListedDevice{device_.index, device_.description});
  // On the recorded driver a call goes to the loader whatever comes of it, as the application's did.
  for (const Function& row : functions(ApiName::opencl))
    functions_.push_back(row.slot >= 0 ? reinterpret_cast<void* const*>(&cl_)[row.slot]
                                       : driver.function(row, device_));
  const auto refuse_if_native = [&](const LocalDevice& local) {
    if (!job.refuses_cpu || !local.description.is_cpu() ||
        has_quirk(local.description, QuirkKind::interprets_kernels))
      return;
    send_note(notes::NeedsConsent{});
    std::_Exit(0);
  };
  refuse_if_native(device_);
  for (const Device& device : recorded.devices) {
    const LocalDevice& local = *bound_.at(device.device);
    refuse_if_native(local);
    if (!handles_.knows(device.platform) || device.used) handles_.bind(device.platform, word(local.platform));
    if (device.device != ObjectId{}) handles_.bind(device.device, word(local.device));
  }
  if (!job.files.observed.empty()) observed_.emplace(job.files.observed, recorded);
  if (job.options.access_plan.empty()) return;
  checked_.emplace(
      job.options, cl_, state_, handles_, blocks_, memory_, [this](const Call& call, cl_kernel kernel) {
        Arguments arguments(call, handles_, blocks_, *store_);
        arguments.words[*call.row().find(Role::kernel)] = word(kernel);
        return static_cast<cl_int>(clrepro::invoke(functions_[static_cast<std::size_t>(call.function)],
                                                   arguments.words, call.row().wide.values));
      });
}

/// Copying from a pattern needs no queue and no command, so it changes the least.
void Player::fill_new_memory(Playing& playing) {
  constexpr std::uint64_t largest_filled = std::uint64_t{256} << 20;
  const Call& call = playing.call;
  const Function& row = call.row();
  const auto host = row.find(Kind::host);
  if (!host || !call.args[*host].is<Null>() || call.status != CL_SUCCESS) return;
  const MemoryShape shape = api_of(call).shape_of(call);
  const auto description = call.find(Kind::image_desc).items();
  // Neither an image made from another object nor one with mip levels may have a host pointer.
  if (!description.empty() && (!description.back().is<Null>() ||
                               description[static_cast<std::size_t>(ImageField::mip_levels)].number() != 0))
    return;
  const std::uint64_t size = shape.size;
  if (size == 0 || size > largest_filled) return;
  // This way needs no queue and no further command.
  playing.arguments->words[*host] = word(blocks_.pattern(size));
  playing.arguments->words[*row.find(Role::flags)] |= CL_MEM_COPY_HOST_PTR;
}

bool Player::has_foreign_pointer_size(const Call& call) const {
  const unsigned recorded = recorded_.application.pointer_bits / 8;
  return recorded != sizeof(Native) && call.row().find(Kind::argument) &&
         call.find(Role::size).number() == recorded;
}

void Player::prepare_arguments(Playing& playing) {
  const Call& call = playing.call;
  const Function& row = call.row();
  Arguments& arguments = playing.arguments.emplace(call, handles_, blocks_, *store_);
  Words& words = arguments.words;
  if (has_foreign_pointer_size(call) && call.find(Role::value).is<Handle>())
    words[*row.find(Role::size)] = sizeof(Native);
  if (row.returns == Returns::object) {
    if (row.made == ObjectType::memory) fill_new_memory(playing);
    if (row.made == ObjectType::context) listen_to_context(call, words);
  } else if (row.id == FunctionId::clGetProgramInfo && playing.word(Role::query) == CL_PROGRAM_BINARIES &&
             playing.word(Role::answer) != 0 && !call.failed()) {
    // The trace lacks the application's pointers, and null ones would be a crash of the player's making.
    const auto sizes = ask_list<std::size_t>(
        cl_.clGetProgramInfo, pointer<_cl_program>(playing.word(Role::program)), CL_PROGRAM_BINARY_SIZES);
    for (std::size_t i = 0;
         i < std::min<Word>(sizes.size(), playing.word(Role::answer_room) / sizeof(Native)); ++i)
      pointer<Native>(playing.word(Role::answer))[i] = word(arguments.room(sizes[i]));
  } else if (row.slot < 0) {
    if (const auto waits = row.find(Role::sync_points); waits && call.args[*waits].is<List>())
      for (cl_uint& point : std::span(pointer<cl_uint>(words[*waits]), call.args[*waits].items().size()))
        point = sync_points_[static_cast<Word>(call.find(Role::command_buffer).id()) << 32 | point];
  }
}

/// A command holds lent memory itself, since rusticl destroys a released object that a launch is still to
/// use.
std::vector<BlockHold> Player::host_memory_of(const Playing& command) const {
  std::vector<BlockHold> blocks = command.arguments->blocks;
  if (backings_.empty()) return blocks;
  for (const MemoryUse& use : state_.uses(command.call)) {
    const Memory* memory = state_.memory(use.object);
    const auto backing = memory ? backings_.find(memory->root) : backings_.end();
    if (backing != backings_.end() && !backing->second.expired()) blocks.push_back(backing->second.lock());
  }
  return blocks;
}

void Player::queue(Playing& playing) {
  const Call& call = playing.call;
  const Function& row = call.row();
  const bool maps = observed_ && row.meaning == Meaning::map;
  const bool is_queued = row.is_command() && !call.failed();
  std::vector<BlockHold> blocks = is_queued ? host_memory_of(playing) : std::vector<BlockHold>();
  if (!is_queued || (blocks.empty() && !maps)) {
    playing.revealed = tracker_.enter(call);
    return;
  }
  const Completion::Ticket ticket = call.index + 1;
  Transfer& transfer = transfers_[ticket] = {std::move(blocks), call.index};
  for (std::size_t i = 0; i < row.arity && observed_; ++i)
    if (const auto* host = call.args[i].get<Host>();
        host && row.params[i].access == Access::writes && !transfer.blocks.front()->shared)
      transfer.read = **host;
  if (maps && details_of(call).keeps_contents) {
    if (const auto* mapped = call.result.get<Host>()) transfer.read = **mapped;
    if (const auto* shared = call.find(Role::pointer).get<Host>())
      (transfer.read = **shared)->extent = Extent::linear(call.find(Role::size).number());
  }
  playing.revealed = tracker_.enter(call, {&ticket, 1});
}

void Player::announce_launch(const Call& call) {
  progress_.launch_plus_one = call.index + 1;
  if (sync_log_) sync_log_.add(call, state_.kernel_name(call));
}

void Player::prepare(Playing& playing) {
  Call& call = playing.call;
  just_reached_.clear();
  last_call_ = call.index;
  recent_functions_[call.index % recent_functions_.size()] = call.function;
  if (observed_ && call.open) observed_->write(call, *store_, Writer::Chunks::all);
  if (observed_ && !call.open) playing.original = std::make_unique<Call>(call);
  if (auto marker = opencl::stand_in_for(call, state_, recorded_)) {
    leave_unchecked(fmt::format("kernel `{}` was left out, since the trace lacks memory that it uses",
                                printable(state_.kernel_name(call))));
    call = std::move(*marker);
  }
  watch_before(playing);
  if (const Kernel* kernel =
          adaptation_.needed() && call.meaning() == Meaning::launch ? state_.kernel_of(call) : nullptr)
    adaptation_.choose_group_size(call, *kernel, pointer<_cl_kernel>(handles_[call.find(Role::kernel).id()]));
  if (adaptation_.adapt(call) && build_from_source(call)) prepare_adapted(playing);
}

/// Another driver cannot load the recorded one's binaries, and a program whose source was edited has none.
bool Player::build_from_source(Call& call) {
  const auto loading = call.as<Meaning::load_binary>();
  if (loading && !adaptation_.needed() && !job_.options.unoptimized && !loading[Role::binary].is<Null>())
    return true;
  auto calls = from_source_.rewrite(call);
  if (!calls) return true;
  adaptation_.note("a program is built from its source, in place of the recorded driver's binary");
  if (calls->empty()) return false;
  call = std::move(calls->back());
  calls->pop_back();
  for (Call& earlier : *calls) {
    Playing step(std::move(earlier));
    prepare_adapted(step);
    invoke(step);
    complete(step);
  }
  return true;
}

void Player::prepare_adapted(Playing& playing) {
  Call& call = playing.call;
  if (call.row().made == ObjectType::program || call.row().trait == Trait::build) builds_.prepare(call);
  playing.function = functions_[static_cast<std::size_t>(call.function)];
  if (!playing.function) {
    if (call.failed() || call.row().trait == Trait::query) return;
    throw Obstacle{fmt::format("the driver or the OpenCL loader lacks {}", call.row().name)};
  }
  prepare_arguments(playing);
  if (const Word copy = copies_.make(call)) {
    playing.function = nullptr;
    playing.result = copy;
  }
  copies_.before(call, playing.arguments->words);
  if (call.meaning() == Meaning::launch && seeks_uninitialized(job_.options))
    store_buffers_whole(cl_, state_, handles_, call, playing.arguments->words);
  queue(playing);
  if (playing.revealed && !Completion::gates(playing.revealed).empty())
    gated_waits_[call.index] = first_id(call.find(Role::queue));
  if (call.row().trait == Trait::launch) announce_launch(call);
  if (checked_ && call.meaning() == Meaning::launch && checked_->wants(call)) prepare_access_check(playing);
  if (!call.failed()) follow(call);
}

void Player::invoke(Playing& playing) {
  const Call& call = playing.call;
  if (job_.options.break_at == call.index && !std::exchange(has_stopped_, true)) stop_in_debugger(call);
  if (!playing.function) return;
  const Words& words = playing.arguments->words;
  const Presence presence(progress_, call.index, call.function);
  // The application polled until the event was complete, and then relied on it.
  if (call.row().trait == Trait::query && details_of(call).polled_event && words[0] != 0 &&
      Completion::gates(playing.revealed).empty())
    cl_.clWaitForEvents(1, reinterpret_cast<const cl_event*>(words.data()));
  const auto make_call = [&](const Words& given) {
    return call_driver(
        playing.function,
        early_command_buffers_ && call.row().slot < 0 ? without_late_additions(call.row(), given) : given,
        call.row().wide.values);
  };
  if (playing.checked_kernel) {
    Words with_tests = words;
    with_tests[*call.row().find(Role::kernel)] = word(playing.checked_kernel);
    playing.result = make_call(with_tests);
    if (static_cast<cl_int>(playing.result) == CL_SUCCESS) return;
    playing.checked_kernel = nullptr;
    checked_->give_up(call, "with the tests its launch returns " +
                                status_name(ApiName::opencl, static_cast<cl_int>(playing.result)));
  }
  playing.result = make_call(words);
  // Only the driver knows whether such an argument is a null buffer, which has the size of a pointer.
  if (static_cast<cl_int>(playing.result) == CL_INVALID_ARG_SIZE && has_foreign_pointer_size(call) &&
      call.find(Role::value).text().find_first_not_of('\0') == std::string_view::npos) {
    Words resized = words;
    resized[*call.row().find(Role::size)] = sizeof(Native);
    playing.result = make_call(resized);
  }
  // The application passed no place for the status, and a driver may crash on just that. A refusal changes
  // nothing, so its reason can be asked for afterwards.
  if (const auto status = call.row().find(Kind::status_out);
      status && words[*status] == 0 && playing.result == 0) {
    Words asking = words;
    asking[*status] = word(&playing.asked_status);
    playing.result = make_call(asking);
  }
}

void Player::reach(const Completion::Point& point, ThreadId thread) {
  if (!point) return;
  for (const Completion::Ticket ticket : Completion::reach(point)) {
    auto node = transfers_.extract(ticket);
    Transfer& transfer = node.mapped();
    if (transfer.read) observe_range(*transfer.read, transfer.call, thread, blocks_, *observed_);
    std::ranges::move(transfer.blocks, std::back_inserter(just_reached_));
  }
}

void Player::check(const Readback& read) {
  const Function& row = describe(recent_functions_[read.call % recent_functions_.size()]);
  if (observed_ && row.trait == Trait::launch)
    observe_range(*read.range, read.call, read.thread, blocks_, *observed_);
  if (!job_.options.verify || other_reads_.erase(read.call) != 0) return;
  const auto difference =
      reads_.check(read, adaptation_.needed() || job_.options.strict ? Rounding::excused : Rounding::counted);
  if (difference && job_.options.strict)
    end_with({.signature = {.kind = OutcomeKind::wrong_result},
              .call = read.call,
              .function = std::string(row.name),
              .detail = *difference});
}

void Player::play(const Step& step) {
  if (const auto* read = std::get_if<Readback>(&step)) return check(*read);
  if (observed_) observed_->write(step, *store_);
  if (const auto* begin = std::get_if<CallbackBegin>(&step)) reach(tracker_.enter(*begin), begin->thread);
  const auto* write = std::get_if<HostWrite>(&step);
  const BlockHold block = write ? blocks_.find(*write->range) : nullptr;
  if (write) reads_.see(*write);
  if (!block) return;
  // Coarse-grained SVM that was written without a map, as only a CPU device allows.
  cl_command_queue queue = nullptr;
  for (const ObjectId id : block->maps == 0 ? tracker_.completion().queues() : std::vector<ObjectId>())
    if (!is_gated(id)) queue = pointer<_cl_command_queue>(handles_[id]);
  const bool mapped = queue && cl_.clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, block->base, block->size, 0,
                                                   nullptr, nullptr) == CL_SUCCESS;
  if (mapped || block->maps > 0) blocks_.store(*write->range, *block);
  if (mapped && cl_.clEnqueueSVMUnmap(queue, block->base, 0, nullptr, nullptr) == CL_SUCCESS)
    cl_.clFinish(queue);
}

void Player::flush_queues() {
  for (const ObjectId id : busy_queues_) {
    // A wait flushes its queue, and rusticl lets no other thread at that queue meanwhile.
    const bool is_awaited =
        std::ranges::any_of(gated_waits_, [&](const auto& wait) { return wait.second == id; });
    if (const Word queue = is_awaited ? 0 : handles_[id]) cl_.clFlush(pointer<_cl_command_queue>(queue));
  }
}

void Player::finish_queue(Word queue, std::uint64_t call) {
  const Presence presence(progress_, call, FunctionId::clFinish);
  const cl_int status = queue != 0 ? cl_.clFinish(pointer<_cl_command_queue>(queue)) : CL_SUCCESS;
  if (status != CL_SUCCESS) end_with(failure_of(FunctionId::clFinish, call, status, context_message(status)));
}

bool Player::finish() {
  bool all = !cancelled_;
  for (const ObjectId id : std::set(busy_queues_)) {
    const bool can_end = !cancelled_ && !is_gated(id);
    if (can_end) finish_queue(handles_[id], last_call_);
    if (can_end) reach(tracker_.completion().end_of_queue(id), {});
    all = all && can_end;
  }
  for (cl_event end : cancelled_ ? std::vector<cl_event>() : leftovers_) {
    const Presence presence(progress_, last_call_, FunctionId::clFinish);
    cl_.clWaitForEvents(1, &end);
    cl_.clReleaseEvent(end);
  }
  send_memory(MemoryRequest::at_end);
  if (observed_) observed_->finish(recorded_);
  return all;
}

}  // namespace clrepro

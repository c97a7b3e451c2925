#include "replay/cuda/player/player.h"

#include <fmt/core.h>

#include <cstring>

#include "format/api/invoke.h"
#include "format/cuda/image.h"
#include "format/failure.h"
#include "model/cuda/isolation.h"

namespace clrepro::cuda {
namespace {

template <class Struct>
Struct struct_of(const Value& bytes) {
  Struct value{};
  bytes.text().copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// The driver reads as many bytes as the kernel has parameters, whatever the trace holds.
constexpr std::size_t most_argument_bytes = 32 << 10;

}  // namespace

Player::Player(const PlayerJob& job, const Metadata& recorded, const Reservations& reservations,
               std::shared_ptr<ChunkStore> store, Progress& progress)
    : job_(job),
      recorded_(recorded),
      store_(std::move(store)),
      progress_(progress),
      gpu_(choose_gpu(driver_, job.options.device, recorded.device())),
      memory_(driver_, gpu_.device, reservations, job.options),
      state_(recorded),
      contents_(*store_) {
  send_note(gpu_.listed);
  CUcontext context = nullptr;
  if (driver_.cuDevicePrimaryCtxRetain(&context, gpu_.device) != CUDA_SUCCESS ||
      driver_.cuCtxSetCurrent(context) != CUDA_SUCCESS)
    throw Obstacle{"the driver cannot make a context; see with nvidia-smi whether the GPU's memory is full"};
  if (!job.files.observed.empty()) observed_.emplace(job.files.observed, recorded);
  free_at_first_ = driver_.free_memory();
}

void Player::step_through_last_launches() {
  // The host runs ahead of the GPU by about a thousand launches at most.
  constexpr std::uint64_t calls = 8192;
  const Outcome& outcome = recorded_.outcome;
  if (outcome.call && is_sticky(outcome.signature.code))
    stepwise_from_ = *outcome.call - std::min(*outcome.call, calls);
}

void Player::note_adaptation(const std::string& sentence) {
  if (told_.insert(sentence).second) send_note(notes::Adapted{sentence});
}

CUevent Player::event(ObjectId id) {
  void*& known = handles_[id];
  if (!known) require(driver_.cuEventCreate(reinterpret_cast<CUevent*>(&known), CU_EVENT_DISABLE_TIMING));
  return static_cast<CUevent>(known);
}

void Player::load_module(const Call& call) {
  const auto images = call.find(Role::binary).items();
  const std::string& image =
      images_.try_emplace(call.result.id(), images.empty() ? "" : store_->read(images.front())).first->second;
  if (!parts_of(image) && !call.failed())
    throw Obstacle{fmt::format("the image of the module in call {} is damaged", call.index)};
  CUmodule module = nullptr;
  const char* const bytes = image.empty() ? nullptr : image.c_str();
  CUjit_option level = CU_JIT_OPTIMIZATION_LEVEL;
  void* lowest = nullptr;
  require(job_.options.unoptimized ? driver_.cuModuleLoadDataEx(&module, bytes, 1, &level, &lowest)
                                   : driver_.cuModuleLoadData(&module, bytes));
  handles_[call.result.id()] = module;
}

/// With lazy loading the driver finds out at any of the calls about a module.
void Player::check_image(const Call& call, CUresult status) const {
  const bool is_about_code = status == CUDA_ERROR_NO_BINARY_FOR_GPU || status == CUDA_ERROR_INVALID_PTX ||
                             status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
                             status == CUDA_ERROR_INVALID_IMAGE || status == CUDA_ERROR_INVALID_SOURCE;
  if (!is_about_code || call.failed()) return;
  const Kernel* const kernel = state_.kernel_of(call);
  const ObjectId module = kernel                          ? kernel->program
                          : call.row().has(Role::program) ? call.find(Role::program).id()
                                                          : call.result.id();
  const auto image = images_.find(module);
  const auto parts = image == images_.end() ? std::nullopt : parts_of(image->second);
  if (!parts) return;
  const Device& here = gpu_.listed.device;
  throw Obstacle{fmt::format("program{} (call {}) has code for {}, which this GPU ({}, {}) does not load: {}",
                             static_cast<std::uint64_t>(module), call.index, describe_parts(*parts),
                             here.version, here.platform_version, error_name(status))};
}

void Player::launch(const Call& call) {
  progress_.launch_plus_one = call.index + 1;
  if (sync_log_) sync_log_.add(call, state_.kernel_name(call));
  static std::vector<char> bytes(4 * most_argument_bytes);
  static std::vector<void*> arguments(most_argument_bytes, bytes.data());
  std::size_t used = 0;
  for (std::size_t index = 0; const Value& argument : call.find(Role::arguments).items()) {
    const std::string_view value = argument.text();
    if (used + value.size() > 3 * most_argument_bytes || index == arguments.size())
      throw Error(
          fmt::format("the trace is damaged: call {} has more arguments than a kernel can", call.index));
    arguments[index++] = &bytes[used];
    memory_.rebase({&bytes[used], value.copy(&bytes[used], value.size())});
    used += (value.size() + 7) / 8 * 8;
  }
  std::vector<CUlaunchAttribute> attributes;
  for (const Value& attribute : call.find(Role::properties).items())
    attributes.push_back(struct_of<CUlaunchAttribute>(attribute));
  const auto narrow = [&](Role role, std::size_t axis) {
    return static_cast<unsigned>(triple_of(call.find(role))[axis]);
  };
  const CUlaunchConfig config{narrow(Role::grid, 0),
                              narrow(Role::grid, 1),
                              narrow(Role::grid, 2),
                              narrow(Role::local_size, 0),
                              narrow(Role::local_size, 1),
                              narrow(Role::local_size, 2),
                              static_cast<unsigned>(call.find(Role::size).number()),
                              stream_of(call),
                              attributes.data(),
                              static_cast<unsigned>(attributes.size())};
  auto* const function = handle<CUfunction>(call, Role::kernel);
  std::optional<FiniteCheck> finite = begin_finite_check(call);
  require(row_of(call) == Row::LaunchKernelEx
              ? driver_.cuLaunchKernelEx(&config, function, arguments.data(), nullptr)
              : driver_.cuLaunchKernel(function, config.gridDimX, config.gridDimY, config.gridDimZ,
                                       config.blockDimX, config.blockDimY, config.blockDimZ,
                                       config.sharedMemBytes, config.hStream, arguments.data(), nullptr));
  Unfinished& unfinished = launches_[call.find(Role::queue).id()];
  unfinished = {unfinished.count + 1, call.index, call.find(Role::kernel).id()};
  if (!job_.options.finish_each && call.index < stepwise_from_ && !job_.options.guard && !finite) return;
  require(driver_.cuCtxSynchronize());
  launches_.clear();
  if (job_.options.guard) check_guards(call);
  if (finite) end_finite_check(*finite);
}

void Player::check_guards(const Call& launch) const {
  for (const auto& [argument, pointer] : pointer_arguments(state_, launch))
    if (const std::uint64_t damage = memory_.damage_behind(pointer.allocation); damage != 0)
      end_with(failure_of(launch.function, launch.index, std::string(state_.kernel_name(launch)),
                          {argument, static_cast<std::int64_t>(damage)}));
}

/// Kernels hold the object's number. The driver gives out the lowest that is free, so those below it are used
/// up.
void Player::create_view(const Call& call) {
  constexpr std::uint64_t most_skipped = 1 << 16;
  has_changed_context_ = true;
  auto resource = struct_of<CUDA_RESOURCE_DESC>(call.find(Role::value));
  if (resource.resType != CU_RESOURCE_TYPE_LINEAR && resource.resType != CU_RESOURCE_TYPE_PITCH2D)
    resource.res.array.hArray = handle<CUarray>(call, Role::memory);
  const auto texture = struct_of<CUDA_TEXTURE_DESC>(call.find(Role::properties));
  const auto view = struct_of<CUDA_RESOURCE_VIEW_DESC>(call.find(Role::flags));
  const std::uint64_t wanted = call.find(Role::index).number();
  for (CUtexObject object = 0; object != wanted;) {
    require(row_of(call) == Row::SurfObjectCreate
                ? driver_.cuSurfObjectCreate(&object, &resource)
                : driver_.cuTexObjectCreate(&object, &resource, &texture,
                                            call.find(Role::flags).text().empty() ? nullptr : &view));
    if (object > wanted || wanted - object > most_skipped)
      throw Obstacle{fmt::format("{} (call {}) gives object {}, and the recorded kernels hold {}",
                                 call.row().name, call.index, object, wanted)};
  }
  handles_[call.result.id()] = pointer(wanted);
}

void Player::await(const Call& call) {
  if (call.row().has(Role::subject_event))
    return require(driver_.cuEventSynchronize(event(call.find(Role::subject_event).id())));
  require(call.row().has(Role::queue) ? driver_.cuStreamSynchronize(stream_of(call))
                                      : driver_.cuCtxSynchronize());
  if (call.row().has(Role::queue))
    launches_.erase(call.find(Role::queue).id());
  else
    launches_.clear();
}

void Player::issue(const Call& call) {
  const auto number = [&](Role role) { return call.find(role).number(); };
  const auto take = [&](Role role) {
    const auto known = handles_.extract(call.find(role).id());
    return known ? known.mapped() : nullptr;
  };
  const auto made = [&]<class Handle>(Handle) {
    return reinterpret_cast<Handle*>(&handles_[call.result.id()]);
  };
  const std::string name(call.find(Role::name).text());
  switch (row_of(call)) {
    case Row::CtxSetLimit:
      has_changed_context_ = true;
      return require(driver_.cuCtxSetLimit(static_cast<CUlimit>(number(Role::index)), number(Role::value)));
    case Row::ModuleLoadData:
      return load_module(call);
    case Row::ModuleGetFunction:
      return require(driver_.cuModuleGetFunction(made(CUfunction()), handle<CUmodule>(call, Role::program),
                                                 name.c_str()));
    case Row::ModuleGetGlobal: {
      CUdeviceptr address = 0;
      require(
          driver_.cuModuleGetGlobal(&address, nullptr, handle<CUmodule>(call, Role::program), name.c_str()));
      return memory_.add_variable(call, address);
    }
    case Row::FuncSetAttribute:
      return require(driver_.cuFuncSetAttribute(handle<CUfunction>(call, Role::kernel),
                                                static_cast<CUfunction_attribute>(number(Role::index)),
                                                static_cast<int>(number(Role::value))));
    case Row::GraphLaunch:
      return note_adaptation("each graph runs as its nodes, one after the other");
    case Row::Array3DCreate: {
      const auto shape = struct_of<CUDA_ARRAY3D_DESCRIPTOR>(call.find(Role::image_format));
      return require(driver_.cuArray3DCreate(made(CUarray()), &shape));
    }
    case Row::ArrayDestroy:
      return require(driver_.cuArrayDestroy(static_cast<CUarray>(take(Role::memory))));
    case Row::TexObjectCreate:
    case Row::SurfObjectCreate:
      return create_view(call);
    case Row::TexObjectDestroy:
      return require(driver_.cuTexObjectDestroy(word(take(Role::memory))));
    case Row::SurfObjectDestroy:
      return require(driver_.cuSurfObjectDestroy(word(take(Role::memory))));
    case Row::StreamCreate:
      return require(driver_.cuStreamCreateWithPriority(made(CUstream()), number(Role::flags),
                                                        static_cast<int>(number(Role::value))));
    case Row::StreamDestroy:
      return require(driver_.cuStreamDestroy(static_cast<CUstream>(take(Role::queue))));
    case Row::StreamWaitEvent:
      return require(
          driver_.cuStreamWaitEvent(stream_of(call), event(call.find(Role::subject_event).id()), 0));
    case Row::EventCreate:
      return;
    case Row::EventDestroy:
      if (void* known = take(Role::subject_event))
        require(driver_.cuEventDestroy(static_cast<CUevent>(known)));
      return;
    case Row::EventRecord:
      return require(driver_.cuEventRecord(event(call.find(Role::subject_event).id()), stream_of(call)));
    case Row::LaunchHostFunc:
      return require(driver_.cuEventRecord(event(call.result.id()), stream_of(call)));
    default:
      break;
  }
  if (call.row().trait == Trait::wait) return await(call);
  if (call.meaning() == Meaning::launch) return launch(call);
  if (call.meaning() == Meaning::copy) return copy(call);
  if (call.meaning() == Meaning::fill) return fill(call);
  if (call.meaning() == Meaning::allocate && !allocation_of(call))
    return require(memory_.try_allocation(number(Role::size)));
  memory_.see(call);
  if (job_.options.guard && call.meaning() == Meaning::allocate) memory_.set_guard(state_, call.result.id());
}

RefusedKernel Player::refused_kernel(const Call& launch) const {
  RefusedKernel refused{.function = handle<CUfunction>(launch, Role::kernel)};
  const Kernel* const kernel = state_.kernel_of(launch);
  if (!kernel) return refused;
  if (const auto image = images_.find(kernel->program); image != images_.end())
    refused.may_print = image->second.find("vprintf") != std::string::npos;
  const std::string stem = kernel->name.substr(0, kernel->name.find('<')) + '<';
  for (const auto& [id, function] : handles_)
    if (const Kernel* other = state_.kernel(id); other && other->name.starts_with(stem))
      refused.instances[other->name] = static_cast<CUfunction>(function);
  return refused;
}

void Player::fail(const Call& call, CUresult status) {
  check_image(call, status);
  Outcome outcome = failure_of(call.function, call.index, status, "");
  if (is_sticky(status)) {
    if (launches_.size() == 1 && launches_.begin()->second.count == 1) {
      const Unfinished& only = launches_.begin()->second;
      outcome.launch = only.call;
      if (const Kernel* kernel = state_.kernel(only.kernel)) outcome.signature.kernel = kernel->name;
    }
  } else if (call.meaning() == Meaning::launch) {
    outcome.launch = call.index;
    outcome.signature.kernel = state_.kernel_name(call);
    outcome.detail = exhausted_resource(driver_, gpu_.device, refused_kernel(call), call, status);
  }
  end_with(outcome);
}

void Player::play_call(const Call& call) {
  send_memory(call.index);
  state_.forget_long_dead(call.index, [&](ObjectId id) { contents_.forget(id); });
  state_.apply(call.index, call);
  last_call_.index = call.index;
  last_call_.function = call.function;
  if (job_.options.break_at == call.index) stop_in_debugger(call);
  const bool is_marked = recorded_.outcome.failed() && recorded_.outcome.call == call.index;
  const Presence presence(progress_, call.index, call.function);
  try {
    // The call only reported that a kernel had died.
    if (is_sticky(call.status.value_or(0)))
      await(make_call(Row::CtxSynchronize));
    else if (!call.failed() || is_marked)
      issue(call);
    note_contents(call);
    if (!observed_) return;
    observed_->write(call, *store_);
    observe_read(call);
  } catch (const DriverError& error) {
    fail(call, error.status);
  }
}

void Player::play(const Step& step) {
  if (const auto* call = std::get_if<Call>(&step)) return play_call(*call);
  if (const auto* read = std::get_if<Readback>(&step)) return job_.options.verify ? check(*read) : void();
  if (const auto* write = std::get_if<HostWrite>(&step)) store(*write->range);
  if (observed_) observed_->write(step, *store_);
}

void Player::finish() {
  const Presence presence(progress_, last_call_.index, last_call_.function);
  if (const CUresult status = driver_.cuCtxSynchronize(); status != CUDA_SUCCESS) fail(last_call_, status);
  send_memory(MemoryRequest::at_end);
  if (!observed_) return;
  Metadata metadata = recorded_;
  metadata.outcome = {.signature = {.kind = OutcomeKind::ok}};
  observed_->finish(metadata);
}

bool Player::release_all() try {
  // A context keeps the local memory that a kernel once needed, and the next trace might lack it.
  constexpr std::size_t most_kept = std::size_t{256} << 20;
  // In any other mode, a context that stays would shut out the other players.
  const bool is_shared =
      driver_.attribute(gpu_.device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_DEFAULT;
  if (has_changed_context_ || !is_shared) return false;
  for (const auto& [id, handle] : handles_) {
    const ObjectType type = state_.object(id) ? state_.object(id)->type : ObjectType::event;
    if (type == ObjectType::program) require(driver_.cuModuleUnload(static_cast<CUmodule>(handle)));
    if (type == ObjectType::queue) require(driver_.cuStreamDestroy(static_cast<CUstream>(handle)));
    if (type == ObjectType::event) require(driver_.cuEventDestroy(static_cast<CUevent>(handle)));
    if (type == ObjectType::memory) require(driver_.cuArrayDestroy(static_cast<CUarray>(handle)));
  }
  memory_.release_all();
  return driver_.free_memory() + most_kept >= free_at_first_;
} catch (const DriverError&) {
  return false;
}

}  // namespace clrepro::cuda

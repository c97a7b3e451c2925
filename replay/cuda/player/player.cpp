#include "replay/cuda/player/player.h"

#include <fmt/core.h>

#include <deque>

#include "format/api/invoke.h"
#include "format/cuda/image.h"
#include "format/failure.h"
#include "model/cuda/ptx_images.h"

namespace clrepro::cuda {
namespace {

template <class Struct>
Struct struct_of(std::string_view bytes) {
  Struct value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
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
      gpu_(choose_gpu(driver_, job.options.place.device, recorded.device())),
      memory_(driver_, gpu_.device, reservations, job.options),
      lowering_(reservations),
      state_(recorded),
      contents_(*store_) {
  send_note(gpu_.listed);
  CUcontext context = nullptr;
  if (driver_.cuDevicePrimaryCtxRetain(&context, gpu_.device) != CUDA_SUCCESS ||
      driver_.cuCtxSetCurrent(context) != CUDA_SUCCESS)
    throw Obstacle{"the driver cannot make a context; see with nvidia-smi whether the GPU's memory is full"};
  if (watcher_) watcher_->start(driver_, gpu_);
  if (!job.files.observed.empty()) observed_.emplace(job.files.observed, recorded);
  free_at_first_ = driver_.free_memory();
}

void Player::step_through_last_launches(const std::map<ObjectId, std::uint64_t>& last_commands) {
  // The host runs ahead of the GPU by about a thousand launches at most.
  constexpr std::uint64_t calls = 8192;
  const Outcome& outcome = recorded_.outcome;
  if (!outcome.call || !is_sticky(outcome.signature.code)) return;
  const std::uint64_t first = *outcome.call - std::min(*outcome.call, calls);
  if (std::ranges::count_if(last_commands, [&](const auto& stream) { return stream.second >= first; }) == 1)
    stepwise_from_ = first;
}

void Player::note_adaptation(const std::string& sentence) {
  if (told_.insert(sentence).second) send_note(notes::Adapted{sentence});
}

void Player::run(const op::Invoke& function, const Call&) {
  // The driver reads a whole struct, however short the trace's is.
  constexpr std::size_t largest_struct = 512;
  Words words{};
  std::deque<std::string> structs;
  for (std::size_t i = 0; i < function.operands.size(); ++i) {
    const op::Operand& operand = function.operands[i];
    if (const auto* number = std::get_if<std::int64_t>(&operand)) words[i] = *number;
    if (const auto* object = std::get_if<op::Object>(&operand)) words[i] = word(handle<void*>(*object));
    if (const auto* made = std::get_if<op::NewObject>(&operand)) words[i] = word(&handles_[made->id]);
    if (const auto* address = std::get_if<op::Address>(&operand))
      words[i] = memory_.actual(address->recorded);
    if (const auto* text = std::get_if<op::Text>(&operand)) words[i] = word(text->text.c_str());
    if (const auto* given = std::get_if<op::Struct>(&operand))
      words[i] = word(structs.emplace_back(given->bytes + std::string(largest_struct, '\0')).data());
  }
  static std::unordered_map<std::string, void*> symbols;
  void*& symbol = symbols[function.symbol];
  if (!symbol) symbol = ::dlsym(driver_.library, function.symbol.c_str());
  handles_.erase(function.destroyed);
  require(symbol ? static_cast<CUresult>(invoke(symbol, words)) : CUDA_ERROR_NOT_SUPPORTED);
}

void Player::run(const op::FindVariable& variable, const Call& call) {
  CUdeviceptr address = 0;
  require(
      driver_.cuModuleGetGlobal(&address, nullptr, handle<CUmodule>(variable.module), variable.name.c_str()));
  memory_.add_variable(call, address);
}

void Player::run(const op::LoadModule& load, const Call& call) {
  std::string& image = images_.try_emplace(call.result.id(), store_->read(load.image)).first->second;
  if (auto ptx = job_.options.unoptimized ? ptx_in(image, &gpu_.listed.device) : std::nullopt)
    image = std::move(*ptx);
  if (!parts_of(image) && !call.failed())
    throw Obstacle{fmt::format("the image of the module in call {} is damaged", call.index)};
  CUmodule module = nullptr;
  const char* const bytes = image.empty() ? nullptr : image.c_str();
  CUjit_option level = CU_JIT_OPTIMIZATION_LEVEL;
  void* lowest = nullptr;
  require(job_.options.unoptimized ? driver_.cuModuleLoadDataEx(&module, bytes, 1, &level, &lowest)
                                   : driver_.cuModuleLoadData(&module, bytes));
  handles_[load.module.id] = module;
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

void Player::run(const op::Launch& launch, const Call& call) {
  progress_.launch_plus_one = call.index + 1;
  if (sync_log_) sync_log_.add(call, state_.kernel_name(call));
  static std::vector<char> bytes(4 * most_argument_bytes);
  static std::vector<void*> arguments(most_argument_bytes, bytes.data());
  std::size_t used = 0;
  for (std::size_t index = 0; const Value& argument : launch.arguments) {
    const std::string_view value = argument.text();
    if (used + value.size() > 3 * most_argument_bytes || index == arguments.size())
      throw Error(
          fmt::format("the trace is damaged: call {} has more arguments than a kernel can", call.index));
    arguments[index++] = &bytes[used];
    memory_.rebase({&bytes[used], value.copy(&bytes[used], value.size())});
    used += (value.size() + 7) / 8 * 8;
  }
  std::vector<CUlaunchAttribute> attributes(launch.attributes.size());
  for (std::size_t i = 0; i < attributes.size(); ++i)
    attributes[i] = struct_of<CUlaunchAttribute>(launch.attributes[i].text());
  const auto narrow = [](std::uint64_t number) { return static_cast<unsigned>(number); };
  const CUlaunchConfig config{narrow(launch.grid[0]),      narrow(launch.grid[1]),
                              narrow(launch.grid[2]),      narrow(launch.block[0]),
                              narrow(launch.block[1]),     narrow(launch.block[2]),
                              narrow(launch.shared_bytes), handle<CUstream>(launch.stream),
                              attributes.data(),           narrow(attributes.size())};
  auto* const function = handle<CUfunction>(launch.kernel);
  LaunchChecks checks = begin_checks(call);
  const auto enqueue = [&] {
    return !attributes.empty()
               ? driver_.cuLaunchKernelEx(&config, function, arguments.data(), nullptr)
               : driver_.cuLaunchKernel(function, config.gridDimX, config.gridDimY, config.gridDimZ,
                                        config.blockDimX, config.blockDimY, config.blockDimZ,
                                        config.sharedMemBytes, config.hStream, arguments.data(), nullptr);
  };
  // A watched launch is waited for at once, so its death must find it among the unfinished.
  if (watcher_) launches_ = {{call.find(Role::queue).id(), {1, call.index, call.find(Role::kernel).id()}}};
  if (const Kernel* const kernel = watcher_ ? state_.kernel_of(call) : nullptr) {
    if (watcher_->run({state_, call, handle<CUmodule>({"module", kernel->program}), function,
                       lowering_.pages(), read_address_, enqueue}))
      end_with({.signature = {.kind = OutcomeKind::ok}});
  } else {
    require(enqueue());
  }
  Unfinished& unfinished = launches_[call.find(Role::queue).id()];
  unfinished = {unfinished.count + 1, call.index, call.find(Role::kernel).id()};
  see_arguments(call);
  if (!job_.options.finish_each && call.index < stepwise_from_ && !job_.options.guard && !job_.options.nan)
    return;
  require(driver_.cuCtxSynchronize());
  launches_.clear();
  end_checks(checks, call);
}

void Player::run(const op::CreateView& view, const Call& call) {
  constexpr std::uint64_t most_skipped = 1 << 16;
  has_changed_context_ = true;
  auto resource = struct_of<CUDA_RESOURCE_DESC>(view.resource.bytes);
  if (resource.resType != CU_RESOURCE_TYPE_LINEAR && resource.resType != CU_RESOURCE_TYPE_PITCH2D)
    resource.res.array.hArray = handle<CUarray>(view.array);
  const auto texture = struct_of<CUDA_TEXTURE_DESC>(view.texture.bytes);
  const auto format = struct_of<CUDA_RESOURCE_VIEW_DESC>(view.view.bytes);
  for (CUtexObject object = 0; object != view.number;) {
    require(view.is_surface ? driver_.cuSurfObjectCreate(&object, &resource)
                            : driver_.cuTexObjectCreate(&object, &resource, &texture,
                                                        view.view.bytes.empty() ? nullptr : &format));
    if (object > view.number || view.number - object > most_skipped)
      throw Obstacle{fmt::format("{} (call {}) gives object {}, and the recorded kernels hold {}",
                                 call.row().name, call.index, object, view.number)};
  }
}

void Player::run(const op::Wait& wait, const Call&) {
  require(wait.stream ? driver_.cuStreamSynchronize(handle<CUstream>(*wait.stream))
                      : driver_.cuCtxSynchronize());
  if (wait.stream)
    launches_.erase(wait.stream->id);
  else
    launches_.clear();
}

RefusedKernel Player::refused_kernel(const Call& launch) const {
  RefusedKernel refused{.function = handle<CUfunction>({"kernel", launch.find(Role::kernel).id()})};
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
  // With --nan, the failure is the first NaN that leads to an assert.
  if (const auto origin = status == failed_assert ? nan_origins_.failure_at_end() : std::nullopt)
    end_with(*origin);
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
    for (const Operation& operation : lowering_.lower(call, is_marked))
      std::visit([&](const auto& one) { run(one, call); }, operation);
    has_changed_context_ |= row_of(call) == Row::CtxSetLimit;
    if (call.meaning() == Meaning::allocate || call.meaning() == Meaning::free) {
      if (!call.failed() && row_of(call) != Row::ModuleGetGlobal) memory_.see(call, lowering_.pages());
      if (job_.options.guard && lowering_.pages().holds(call.result.id()))
        memory_.set_guard(state_, call.result.id());
    }
    note_contents(call);
    if (!observed_) return;
    observed_->write(call, *store_);
    observe_read(call);
  } catch (const DriverError& error) {
    fail(call, error.status);
  }
}

void Player::play(const Step& step) {
  if (watcher_) watcher_->see(step);
  if (const auto* call = std::get_if<Call>(&step)) return play_call(*call);
  if (const auto* read = std::get_if<Readback>(&step)) return job_.options.verify ? check(*read) : void();
  if (const auto* write = std::get_if<HostWrite>(&step)) store(*write->range);
  if (observed_) observed_->write(step, *store_);
}

void Player::finish() {
  const Presence presence(progress_, last_call_.index, last_call_.function);
  if (const CUresult status = driver_.cuCtxSynchronize(); status != CUDA_SUCCESS) fail(last_call_, status);
  send_memory(MemoryRequest::at_end);
  end_nan_check();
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
  finite_scan_.release();
  if (watcher_) watcher_->release();
  memory_.release_all(lowering_.pages());
  return driver_.free_memory() + most_kept >= free_at_first_;
} catch (const DriverError&) {
  return false;
}

}  // namespace clrepro::cuda

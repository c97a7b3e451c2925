#include "replay/opencl/player/checked_launches.h"

#include <fmt/format.h>

#include "format/failure.h"
#include "format/opencl/query.h"
#include "model/memory/accesses.h"
#include "replay/player_support.h"

namespace clrepro {
namespace {

using namespace opencl::access_log;
constexpr std::uint64_t word_bytes = sizeof(std::uint64_t);

Channels channels_of(ElementType element) {
  using enum ElementType::Sort;
  return element.sort == unknown            ? any_channels
         : element.sort == signed_integer   ? int_channels
         : element.sort == unsigned_integer ? uint_channels
                                            : float_channels;
}

bool is_fault(const Record& record) {
  return (record.problem & 0xff) < static_cast<unsigned>(BadAccess::Problem::unwritten);
}

}  // namespace

CheckedLaunches::CheckedLaunches(const RunOptions& options, const cl_icd_dispatch& cl, const State& state,
                                 const Handles& handles, const Blocks& blocks, MemoryReader& memory,
                                 Repeat repeat)
    : plan_(unpacked<Plan>(options.access_plan)),
      fill_(options.fill),
      cl_(cl),
      state_(state),
      handles_(handles),
      blocks_(blocks),
      memory_(memory),
      repeat_(std::move(repeat)) {
  if (!plan_.launches.empty()) last_call_ = plan_.launches.back();
  if (plan_.plays_to_end) last_call_ = UINT64_MAX;
  for (const MemoryRequest& request : options.memory) last_call_ = std::max(last_call_, request.before_call);
}

void CheckedLaunches::see(const Call& call) {
  const ObjectId kernel = call.find(Role::kernel).id();
  if (call.meaning() == Meaning::set_argument || call.meaning() == Meaning::set_launch_setting)
    settings_[kernel][call.find(Role::index).number()] = call;
  if (call.meaning() == Meaning::clone_kernel) settings_[call.result.id()] = settings_[kernel];
  if (call.meaning() == Meaning::release && state_.object(kernel) && !state_.object(kernel)->alive()) {
    settings_.erase(kernel);
    if (const auto own = kernels_.extract(kernel)) cl_.clReleaseKernel(own.mapped());
  }
  const bool is_followed = launch_ && launch_->call == call.index;
  if (plan_.finds_unwritten && !is_followed) written_.see(state_, call);
}

cl_kernel CheckedLaunches::kernel_for(ObjectId id, std::string& obstacle) {
  if (kernels_.contains(id)) return kernels_.at(id);
  const std::size_t index = plan_.kernels.at(static_cast<std::uint64_t>(id)).program;
  const ObjectId context = state_.object(id)->context;
  const auto [known, is_new] = programs_.try_emplace({index, context});
  cl_program& program = known->second;
  if (is_new) {
    const char* source = plan_.programs[index].source.c_str();
    program =
        cl_.clCreateProgramWithSource(pointer<_cl_context>(handles_[context]), 1, &source, nullptr, nullptr);
    if (program && cl_.clBuildProgram(program, 0, nullptr, plan_.programs[index].options.c_str(), nullptr,
                                      nullptr) != CL_SUCCESS) {
      const auto devices = ask_list<cl_device_id>(cl_.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
      const std::string log =
          devices.empty() ? ""
                          : ask_text(cl_.clGetProgramBuildInfo, program, devices[0], CL_PROGRAM_BUILD_LOG);
      build_errors_[index] =
          failure_of(FunctionId::clBuildProgram, 0, CL_BUILD_PROGRAM_FAILURE, log).signature.text;
    }
  }
  cl_kernel kernel = program && !build_errors_.contains(index)
                         ? cl_.clCreateKernel(program, state_.kernel(id)->name.c_str(), nullptr)
                         : nullptr;
  if (kernel) return kernels_[id] = kernel;
  obstacle = "the driver does not build it with the tests" +
             (build_errors_.contains(index) ? ": " + build_errors_.at(index) : "");
  return nullptr;
}

/// Returns its offset in the log.
std::uint64_t CheckedLaunches::add_map(Map& map, std::uint64_t size, const std::string* contents) {
  if (map.size == 0) {
    map = {upload_.size(), size};
    contents ? upload_.append(*contents) : upload_.append(size, '\0');
  }
  return header_at * word_bytes + map.at;
}

Region CheckedLaunches::region_of(std::uint32_t index, ParameterSort sort, const Argument& argument) {
  constexpr std::uint64_t anywhere = std::uint64_t{1} << 61;
  if (sort == ParameterSort::local) return {.size = argument.size};
  const Memory* const memory = sort == ParameterSort::other ? nullptr : state_.memory(argument.value.id());
  const auto* const pointer = argument.value.get<Host>();
  // With fine-grained system SVM, a pointer may lead to any of the host's memory.
  if (!memory) return pointer ? Region{.before = anywhere, .size = 2 * anywhere} : Region();

  Region region{.before = pointer ? (*pointer)->offset : 0, .size = memory->size};
  const bool holds_watched = static_cast<std::uint64_t>(memory->root) == plan_.watched_root &&
                             plan_.watched_byte - memory->offset_in_root < memory->size;
  if (holds_watched)
    region.watched_plus_one =
        (plan_.watched_byte - memory->offset_in_root) / (memory->image ? memory->image->pixel : 1) + 1;
  if (const std::optional<ImageShape>& image = memory->image) {
    const bool refuses = plan_.finds_nan && image->element.sort >= ElementType::Sort::signed_fraction;
    region.before = channels_of(image->element) | (refuses ? refuses_nan : 0) | image->region[2] << 32;
    region.size = image->region[0] | image->region[1] << 32;
  } else if (plan_.lists_touched && memory->size <= largest_touched_memory) {
    auto& [reads, writes] = touched_maps_[index];
    region.read_map = add_map(reads, memory->size, nullptr);
    region.written_map = add_map(writes, memory->size, nullptr);
    reads.before = writes.before = region.before;
  } else if (const std::string* map = written_.map_of(memory->root)) {
    region.written_map = add_map(written_maps_[memory->root], map->size(), map) + memory->offset_in_root;
    region.reports_unwritten = 1;
  }
  region.is_watched = holds_watched || region.written_map != 0 || plan_.traced_plus_one != 0 ? 1 : 0;
  return region;
}

void CheckedLaunches::describe_launch(const Call& launch) {
  const Kernel& kernel = *state_.kernel(kernel_);
  const PlannedKernel& planned = plan_.kernels.at(static_cast<std::uint64_t>(kernel_));
  // Pointers that are stored in memory may lead to any allocation.
  std::vector<Region> allocations;
  for (const ObjectId id : state_.addresses().all())
    if (const BlockHold block = blocks_.find({.block = id})) {
      allocations.push_back({.address = word(block->base), .size = block->size});
      launch_->allocations.push_back(static_cast<std::uint64_t>(id));
    }
  const LogHeader header{0, planned.parameters.size() + allocations.size(), plan_.traced_plus_one,
                         plan_.last_site, plan_.last_offset};
  upload_.assign(sizeof header + header.regions * sizeof(Region), '\0');
  written_maps_.clear();
  touched_maps_.clear();
  if (plan_.programs[planned.program].hides_writes) written_.see(state_, launch);
  std::vector<Region> regions;
  regions.reserve(header.regions);
  for (std::uint32_t i = 0; i < planned.parameters.size(); ++i)
    regions.push_back(region_of(i, planned.parameters[i], kernel.arguments.at(i)));
  regions.insert(regions.end(), allocations.begin(), allocations.end());
  std::memcpy(upload_.data(), &header, sizeof header);
  std::copy_n(reinterpret_cast<const char*>(regions.data()), regions.size() * sizeof(Region),
              &upload_[sizeof header]);
}

bool CheckedLaunches::transfer(bool writes, std::uint64_t word, std::uint64_t size, void* data) {
  cl_command_queue queue = memory_.queue_for(kernel_);
  cl_mem log = logs_[state_.object(kernel_)->context].buffer;
  return queue && log &&
         (writes ? cl_.clEnqueueWriteBuffer(queue, log, CL_TRUE, word * word_bytes, size, data, 0, nullptr,
                                            nullptr)
                 : cl_.clEnqueueReadBuffer(queue, log, CL_TRUE, word * word_bytes, size, data, 0, nullptr,
                                           nullptr)) == CL_SUCCESS;
}

/// The driver may be the one with the bug, and a log with other contents would make up faults.
bool CheckedLaunches::can_clear_log(std::uint64_t size) {
  constexpr char other_byte = 0x5a;
  std::string seen(size, '\1');
  for (const char byte : {other_byte, '\0'}) {
    std::string sent(size, byte);
    // A device without room for the log fails again at the upload, and is named for that.
    if (!transfer(true, 0, size, sent.data()) || !transfer(false, 0, size, seen.data())) return true;
    if (seen != sent) return false;
  }
  return true;
}

cl_kernel CheckedLaunches::prepare(const Call& launch) {
  kernel_ = launch.find(Role::kernel).id();
  const auto parameters =
      static_cast<cl_uint>(plan_.kernels.at(static_cast<std::uint64_t>(kernel_)).parameters.size());
  const auto& arguments = state_.kernel(kernel_)->arguments;
  std::string obstacle;
  cl_kernel kernel = kernel_for(kernel_, obstacle);
  const auto is_released = [&](const auto& argument) {
    const Object* const object = state_.object(argument.second.value.id());
    return object && !object->alive();
  };
  if (arguments.size() != parameters || (parameters > 0 && arguments.rbegin()->first >= parameters) ||
      std::ranges::any_of(arguments, is_released))
    obstacle = "its arguments do not fit its source";
  for (const auto& [index, setting] : settings_[kernel_])
    if (obstacle.empty() && repeat_(setting, kernel) != CL_SUCCESS)
      obstacle = "the driver refuses its arguments with the tests";
  if (obstacle.empty()) {
    launch_ = {launch.index};
    describe_launch(launch);
    const ObjectId context = state_.object(kernel_)->context;
    Log& log = logs_[context];
    if (const std::uint64_t needed = header_at * word_bytes + upload_.size(); log.size < needed) {
      if (log.buffer) cl_.clReleaseMemObject(log.buffer);
      log = {cl_.clCreateBuffer(pointer<_cl_context>(handles_[context]), 0, needed, nullptr, nullptr),
             needed};
      if (log.buffer && !can_clear_log(needed))
        throw Obstacle{"the driver does not store what is written to the log of accesses"};
    }
    if (transfer(true, header_at, upload_.size(), upload_.data()) &&
        cl_.clSetKernelArg(kernel, parameters, sizeof(cl_mem), static_cast<void*>(&log.buffer)) == CL_SUCCESS)
      return kernel;
    obstacle = "the device has no room for the log";
  }
  give_up(launch, obstacle);
  return nullptr;
}

void CheckedLaunches::give_up(const Call& launch, std::string reason) {
  launch_.reset();
  written_.see(state_, launch);
  const std::size_t program =
      plan_.kernels.at(static_cast<std::uint64_t>(launch.find(Role::kernel).id())).program;
  if (told_.emplace(program, std::hash<std::string_view>()(state_.kernel_name(launch)), UINT16_MAX).second)
    send_note(notes::AccessLog{packed(LaunchLog{launch.index, std::move(reason)})});
}

std::vector<Record> CheckedLaunches::read_records(std::uint64_t word, std::uint64_t count) {
  std::vector<Record> records(count);
  transfer(false, word, count * sizeof(Record), records.data());
  return records;
}

void CheckedLaunches::take_records(std::uint64_t count, std::size_t program) {
  std::vector<Record> records = read_records(records_at, std::min(count, most_records));
  std::vector<std::uint64_t> keys(key_count);
  transfer(false, keys_at, key_count * word_bytes, keys.data());
  // Faults first, and of those a work-item's first, so that the order does not depend on the device's timing.
  std::ranges::sort(records, {}, [](const Record& record) {
    return std::tuple(!is_fault(record), record.problem >> 16, record.item,
                      static_cast<std::uint32_t>(record.site));
  });
  for (Record& record : records) {
    const auto site = static_cast<std::uint32_t>(record.site);
    if ((record.problem & 0xff) == watched_write)
      std::erase_if(told_, [](const auto& told) { return std::get<2>(told) == watched_write; });
    if (!told_.emplace(program, site, static_cast<std::uint16_t>(record.problem)).second) continue;
    if (is_fault(record))
      record.problem |= keys[(site * 4 + (record.problem >> 8 & 1)) % key_count] >> 32 << 32;
    launch_->records.push_back(record);
  }
  std::ranges::fill(keys, 0);
  transfer(true, keys_at, key_count * word_bytes, keys.data());
}

void CheckedLaunches::take_maps() {
  const auto bytes_of = [&](const Map& map) {
    return std::string_view(upload_).substr(map.at, map.size).substr(map.before);
  };
  for (const auto& [root, map] : written_maps_) written_.update(root, bytes_of(map));
  for (const auto& [index, maps] : touched_maps_) {
    launch_->touched[index] = {marked_ranges(bytes_of(maps.first)), marked_ranges(bytes_of(maps.second))};
  }
}

/// Each work-item notes where its buffers are. A log without that would pass for one without a fault.
bool CheckedLaunches::has_run() const {
  const std::vector<ParameterSort>& sorts = plan_.kernels.at(static_cast<std::uint64_t>(kernel_)).parameters;
  bool has_buffer = false;
  for (std::size_t i = 0; i < sorts.size(); ++i) {
    Region region;
    std::memcpy(&region, &upload_[sizeof(LogHeader) + i * sizeof region], sizeof region);
    if (region.address != 0) return true;
    has_buffer |= sorts[i] == ParameterSort::memory && region.size != 0;
  }
  return !has_buffer;
}

bool CheckedLaunches::finish(const Call& launch) {
  if (!transfer(false, header_at, upload_.size(), upload_.data()))
    throw Obstacle{"the driver does not give back the log of accesses"};
  if (!has_run()) {
    give_up(launch, "one of its launches left no sign in the log");
    return false;
  }
  std::uint32_t count = 0;
  std::memcpy(&count, upload_.data(), sizeof count);
  if (count > 0) take_records(count, plan_.kernels.at(static_cast<std::uint64_t>(kernel_)).program);
  take_maps();
  if (plan_.traced_plus_one != 0) {
    launch_->traced = read_records(trace_at, traced_sites);
    std::erase_if(launch_->traced, [](const Record& record) { return record.region == 0; });
  }
  LaunchLog log = *std::exchange(launch_, std::nullopt);
  const auto has = [&](BadAccess::Problem problem) {
    return std::ranges::any_of(log.records, [&](const Record& record) {
      return (record.problem & 0xff) == static_cast<unsigned>(problem);
    });
  };
  if (has(BadAccess::Problem::unwritten))
    for (const MemoryUse& use : state_.uses(launch))
      log.results = log.results * 31 + hash_without_fills(memory_.read(use.object).value_or(""), fill_);
  if (!log.records.empty() || !log.traced.empty() || !log.touched.empty())
    send_note(notes::AccessLog{packed(log)});
  return plan_.ends_at_fault && (plan_.finds_nan ? has(BadAccess::Problem::nan_to_integer)
                                                 : std::ranges::any_of(log.records, is_fault));
}

}  // namespace clrepro

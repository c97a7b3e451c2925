#include "replay/cuda/player/access_watcher.h"

#include "format/api/invoke.h"
#include "format/cuda/cubin_lines.h"
#include "model/api.h"
#include "model/cuda/symbols.h"

namespace clrepro::cuda {
namespace {

constexpr std::size_t shadow_offset = 512;
constexpr std::size_t zones_offset = shadow_offset + sizeof(patches::SharedShadow);
/// Each word of a kernel's 32 KiB of arguments can make three.
constexpr std::size_t most_zones = 16 << 10;

}  // namespace

AccessWatcher::AccessWatcher(const RunOptions& options)
    : plan_(plan_in(options.access_plan)), choice_(options.launches) {}

void AccessWatcher::start(const Driver& driver, const Gpu& gpu) {
  driver_ = &driver;
  const auto cubin = plan_.patches.find(gpu.listed.device.version);
  api_.load_patches(cubin == plan_.patches.end() ? std::string() : cubin->second);
  watch_ = allocate(zones_offset + most_zones * sizeof(patches::Zone));
}

CUdeviceptr AccessWatcher::allocate(std::size_t bytes) const {
  CUdeviceptr address = 0;
  if (driver_->cuMemAlloc(&address, bytes) != CUDA_SUCCESS)
    throw Obstacle{"the GPU has no memory left for the checks"};
  return address;
}

void AccessWatcher::release() const { require(driver_->cuMemFree(watch_)); }

void AccessWatcher::see(const Step& step) {
  if (const auto* call = std::get_if<Call>(&step); call && row_of(*call) == Row::GraphLaunch) {
    has_run_graph_ = true;
    is_in_graph_ = call->open;
  }
  if (std::holds_alternative<CallEnd>(step)) is_in_graph_ = false;
}

// A trace of release 0.2.0 does not say whose a kernel is, and a library that is linked statically cannot.
bool AccessWatcher::is_library(const Launch& launch, const Kernel& kernel) const {
  if (!kernel.library.empty()) return true;
  const std::string_view by_name = api_of(launch.call).library_behind(kernel.name, "");
  return !by_name.empty() && by_name != generated_by_torch;
}

// Programs that manage their own graphs, torch.compile among them, go on using a graph's freed tensors by
// design.
bool AccessWatcher::finds_freed(const Call& launch) const {
  return !has_run_graph_ || (is_in_graph_ && launch.row().has(Role::tensors) && !has_run_compiled_kernel_);
}

bool AccessWatcher::is_worth_a_race_check(const Launch& launch, const Kernel& kernel) {
  constexpr unsigned most_launches = 2;
  const Call& call = launch.call;
  const std::uint64_t dynamic_bytes = call.find(Role::size).number();
  if (is_library(launch, kernel) ||
      ++race_checks_[{call.find(Role::kernel).id(), triple_of(call.find(Role::local_size)), dynamic_bytes}] >
          most_launches)
    return false;
  int declared_bytes = 0;
  driver_->cuFuncGetAttribute(&declared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, launch.function);
  // Triton places its barriers by itself. Numba, whose kernels have lines of Python too, mangles their names.
  const bool is_triton =
      !kernel.symbol.starts_with("_Z") &&
      api_.cubin_with_lines(launch.module).find(std::string_view(".py\0", 4)) != std::string_view::npos;
  return (declared_bytes > 0 || dynamic_bytes > 0) && !is_triton;
}

std::optional<patches::Watch> AccessWatcher::run_watched(const Launch& launch,
                                                         std::vector<patches::Zone>& zones) const {
  const std::size_t zone_bytes = zones.size() * sizeof(patches::Zone);
  patches::Watch watch{.zones = pointer<patches::Zone>(watch_ + zones_offset),
                       .zone_count = zones.size(),
                       .has_maps = plan_.lists_touched ? 1U : 0U};
  if (plan_.finds_races) {
    watch.shadow = pointer<patches::SharedShadow>(watch_ + shadow_offset);
    require(driver_->cuMemsetD8Async(watch_ + shadow_offset, 0, sizeof(patches::SharedShadow), nullptr));
  }
  require(driver_->cuMemcpyAsync(watch_, word(&watch), sizeof watch, nullptr));
  require(driver_->cuMemcpyAsync(watch_ + zones_offset, word(zones.data()), zone_bytes, nullptr));
  require(driver_->cuCtxSynchronize());
  api_.set_watch(launch.function, watch_);
  if (launch.enqueue() != CUDA_SUCCESS) return std::nullopt;
  require(driver_->cuCtxSynchronize());
  require(driver_->cuMemcpyDtoH(&watch, watch_, sizeof watch));
  require(driver_->cuMemcpyDtoH(zones.data(), watch_ + zones_offset, zone_bytes));
  return watch;
}

std::vector<BadAccess> AccessWatcher::with_lines(std::vector<SeenBadAccess> seen, const patches::Watch& watch,
                                                 const Launch& launch, const Kernel& kernel) const {
  const bool has_race = watch.has_race != 0 && watch.has_other_barriers == 0;
  const std::uint64_t first =
      seen.empty() && !has_race ? 0 : api_.first_instruction(launch.module, kernel.symbol);
  const auto place_at = [&](std::uint64_t offset) {
    const auto line = line_in_cubin(api_.cubin_with_lines(launch.module), kernel.symbol, offset);
    return line ? SourcePlace{line->file, line->line} : SourcePlace();
  };
  std::vector<BadAccess> bad;
  for (SeenBadAccess& one : seen)
    bad.emplace_back(std::move(one.access)).place = place_at(one.instruction - first);
  if (has_race) {
    const auto place_of = [&](patches::SharedUse use) {
      return place_at(((use.instruction - first / patches::instruction_size) & patches::instruction_mask) *
                      patches::instruction_size);
    };
    BadAccess& race = bad.emplace_back();
    race.problem = BadAccess::Problem::race;
    race.writes = true;
    race.place = place_of(watch.race_write);
    race.other_place = place_of(watch.race_other);
    // Atomics can make a lock. Without lines, the kernel may be a library's.
    if ((watch.has_atomics != 0 && watch.race_other.is_atomic == 0) || race.place.line == 0)
      race.proof = Proof::suspected;
  }
  for (BadAccess& access : bad) {
    access.launch = launch.call.index;
    access.kernel = kernel.name;
    access.dimensions = 0;
  }
  return bad;
}

bool AccessWatcher::patch_once(const Launch& launch) {
  if (!is_patched_.contains(launch.module))
    is_patched_[launch.module] = api_.patch(launch.module, plan_.finds_races);
  return is_patched_[launch.module];
}

// The patches take registers, of which a launch that fills the GPU has none to spare.
void AccessWatcher::run_unwatched(const Launch& launch, AccessLog& log) {
  if (std::exchange(is_patched_[launch.module], false)) api_.unpatch(launch.module);
  log.why_unchecked = "it does not run with the Sanitizer API's patches";
  require(launch.enqueue());
}

void AccessWatcher::stop_wild_access(const Launch& launch, const Kernel& kernel) {
  // A candidate may have mapped pages there, and an access to those does no harm.
  ByteRanges mapped;
  for (const PageRun& run : launch.pages.mapped()) mapped.add({run.address, run.address + run.size});
  std::vector<patches::Zone> zones(1);
  for (const ByteRange& range : mapped.missing(plan_.stopped_addresses))
    zones.insert(zones.end(), {{.begin = range.begin, .stops = 1}, {.begin = range.end}});
  AccessLog log{kernel.name};
  if (!patch_once(launch) || zones.size() > most_zones || !run_watched(launch, zones))
    run_unwatched(launch, log);
  for (const patches::Zone& zone : zones) {
    const bool writes = zone.writes.is_seen != 0;
    if (const patches::ZoneUse& use = writes ? zone.writes : zone.reads; zone.stops != 0 && use.is_seen != 0)
      log.stopped = {launch.call.index, use.address, use.size,
                     use.instruction - api_.first_instruction(launch.module, kernel.symbol), writes};
  }
  send_note(notes::AccessLog{packed(log)});
}

void AccessWatcher::list_touched(const Launch& launch, const Kernel& kernel) {
  constexpr std::size_t tensor_map_bytes = 128;
  std::vector<GivenArray> arrays = arrays_given_to(launch.state, launch.call, {});
  std::erase_if(arrays, [](const GivenArray& array) { return array.bytes.size() > largest_touched_memory; });
  std::uint64_t map_bytes = 1;
  for (const GivenArray& array : arrays) map_bytes += 2 * array.bytes.size();
  const CUdeviceptr maps = allocate(map_bytes);
  require(driver_->cuMemsetD8Async(maps, 0, map_bytes, nullptr));

  // Each array has a zone, and another begins at its end.
  std::vector<patches::Zone> zones(1);
  for (CUdeviceptr map = maps; const GivenArray& array : arrays) {
    zones.push_back({.begin = array.bytes.begin,
                     .reads = {.map = pointer<unsigned char>(map)},
                     .writes = {.map = pointer<unsigned char>(map + array.bytes.size())}});
    zones.push_back({.begin = array.bytes.end});
    map += 2 * array.bytes.size();
  }
  AccessLog log{kernel.name};
  if (!patch_once(launch) || !run_watched(launch, zones)) run_unwatched(launch, log);
  for (std::size_t i = 0; i < arrays.size() && log.why_unchecked.empty(); ++i) {
    const patches::Zone& zone = zones[2 * i + 1];
    const auto ranges_of = [&](const patches::ZoneUse& use) {
      std::string map(use.is_seen != 0 ? arrays[i].bytes.size() : 0, '\0');
      if (!map.empty()) require(driver_->cuMemcpyDtoH(map.data(), word(use.map), map.size()));
      return marked_ranges(map);
    };
    // The patches do not see an access through a tensor map.
    const bool may_be_unseen =
        zone.reads.is_seen == 0 && zone.writes.is_seen == 0 &&
        launch.call.find(Role::arguments).items()[arrays[i].argument].text().size() >= tensor_map_bytes;
    if (!may_be_unseen)
      log.touched.push_back({arrays[i].bytes, {ranges_of(zone.reads), ranges_of(zone.writes)}});
  }
  require(driver_->cuMemFree(maps));
  send_note(notes::AccessLog{packed(log)});
}

bool AccessWatcher::check(const Launch& launch, const Kernel& kernel) {
  const Call& call = launch.call;
  const ObjectId id = call.find(Role::kernel).id();
  has_run_compiled_kernel_ |= api_of(call).library_behind(kernel.name, "") == generated_by_torch;
  // A launch that is left out may have written anything.
  const bool sees_all = plan_.launches.empty() && choice_ == LaunchChoice();
  LaunchZones zones(launch.state, call, launch.pages.reserved(), history_,
                    {is_library(launch, kernel), finds_freed(call), plan_.finds_unwritten && sees_all});
  const auto watch = patch_once(launch) && zones.table().size() <= most_zones
                         ? run_watched(launch, zones.table())
                         : std::nullopt;
  AccessLog log{kernel.name};
  if (watch && !plan_.finds_races && is_worth_a_race_check(launch, kernel))
    log.sharing_launches = {call.index};
  if (watch) {
    log.bad = with_lines(zones.bad_accesses(launch.read), *watch, launch, kernel);
    std::erase_if(log.bad, [&](const BadAccess& access) {
      // One of a framework's kernels serves many lines, and only some of its unwritten reads may matter.
      const unsigned most = access.problem == BadAccess::Problem::unwritten ? 32 : 1;
      return access.proof != Proof::proven && ++told_doubts_[{id, access.problem}] > most;
    });
  } else {
    run_unwatched(launch, log);
  }
  if (told_kernels_.insert(id).second || !log.bad.empty() || !log.sharing_launches.empty() || !watch)
    send_note(notes::AccessLog{packed(log)});
  return std::ranges::count(log.bad, Proof::proven, &BadAccess::proof) > 0;
}

bool AccessWatcher::run(const Launch& launch) {
  const Call& call = launch.call;
  const Kernel& kernel = *launch.state.kernel_of(call);
  const bool stops = !plan_.stopped_kernel.empty();
  if (!choice_.has(call.index, kernel.name) || (stops && kernel.name != plan_.stopped_kernel) ||
      (!plan_.launches.empty() && !plan_.launches.contains(call.index))) {
    if (is_patched_.contains(launch.module)) api_.set_watch(launch.function, 0);
    require(launch.enqueue());
    return false;
  }
  if (stops)
    stop_wild_access(launch, kernel);
  else if (plan_.lists_touched)
    list_touched(launch, kernel);
  else if (check(launch, kernel))
    return true;
  return !plan_.launches.empty() && call.index == *plan_.launches.rbegin();
}

}  // namespace clrepro::cuda

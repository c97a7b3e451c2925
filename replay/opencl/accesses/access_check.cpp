#include "replay/opencl/accesses/access_check.h"

#include <future>
#include <thread>

#include "base/files.h"
#include "model/programs/kernel_sources.h"
#include "model/state/state.h"
#include "replay/opencl/accesses/checked_program.h"
#include "replay/protocol.h"

namespace clrepro::opencl {
namespace {

using namespace access_log;
using Problem = BadAccess::Problem;

/// A program as one of its builds left it.
struct Built {
  Origin steps;
  std::set<std::string> kernels;  ///< all that the trace launches, so that each question gets the same text
  bool is_wanted = false;
  std::shared_ptr<const CheckedProgram> checked = {};
  std::string obstacle = {};
};

struct Launch {
  std::size_t position = 0;
  std::size_t program = 0;
};

bool may_store_nan_as_integer(const State& state, const Call& launch,
                              const KernelSources::Definition* definition) {
  return std::ranges::any_of(state.uses(launch), [&](const MemoryUse& use) {
    const Memory& memory = *state.memory(use.object);
    const bool is_input = definition && use.argument < definition->parameters.size() &&
                          definition->parameters[use.argument].constant;
    return use.writes && !is_input && memory.image &&
           memory.image->element.sort >= ElementType::Sort::signed_fraction;
  });
}

std::uint64_t packed_pixel(const std::array<std::int64_t, 3>& pixel) {
  const auto bits = [&](std::size_t side) { return static_cast<std::uint64_t>(pixel[side]); };
  return (bits(0) & 0xffffffff) | (bits(1) & 0xfffff) << 32 | bits(2) << 52;
}

class AccessCheck {
 public:
  AccessCheck(const Trace& trace, const AccessQuestion& question, const LaunchChoice& choice)
      : trace_(trace), question_(question) {
    find_launches(choice);
    rewrite_programs();
    make_plan();
  }

  AccessReport run(RunOptions options, const RunWith& run) {
    report_.run.outcome.signature.kind = OutcomeKind::ok;
    for (const Built& built : programs_) report_.kernels += built.is_wanted ? built.kernels.size() : 0;
    if (plan_.launches.empty() && options.memory.empty()) return report_;
    plan_.plays_to_end = options.verify;
    options.access_plan = packed(plan_);
    report_.run = run(options);
    for (const std::string& bytes : std::exchange(report_.run.access_logs, {}))
      take(unpacked<LaunchLog>(bytes));
    if (!results_.empty()) weigh_unwritten_reads(options, run);
    return report_;
  }

 private:
  void find_launches(const LaunchChoice& choice) {
    KernelSources sources(*trace_.store);
    std::map<std::pair<ObjectId, std::size_t>, std::size_t> builds;
    std::uint64_t next_number = 0;
    fold(trace_, StoredPointers::ignored, [&](std::size_t position, const Call& call, const State& state) {
      const std::uint64_t number = next_number++;
      const Kernel* const kernel =
          call.meaning() == Meaning::launch && !call.failed() ? state.kernel_of(call) : nullptr;
      const Program* const program = kernel ? state.program(kernel->program) : nullptr;
      if (!program) return;
      const auto [known, is_new] =
          builds.try_emplace({kernel->program, program->builds.size()}, programs_.size());
      if (is_new) programs_.push_back({steps_of(state, kernel->program, *trace_.store)});
      programs_[known->second].kernels.insert(kernel->name);
      if (!choice.has(call.index, kernel->name) ||
          (!question_.launches.empty() && !question_.launches.contains(call.index)))
        return;
      const KernelSources::Definition* const definition = sources.find(state, *kernel);
      if (question_.only_nan && !may_store_nan_as_integer(state, call, definition)) return;
      if (call.row().trait != Trait::launch) {
        report_.unchecked[kernel->name] = "it runs in a command buffer";
        return;
      }
      if (definition && !definition->guess.empty()) report_.guesses[kernel->name] = definition->guess;
      programs_[known->second].is_wanted = true;
      launches_[number] = {position, known->second};
      names_[call.find(Role::kernel).id()] = kernel->name;
    });
  }

  void rewrite_programs() {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t i = next++; i < programs_.size(); i = next++) try {
          Built& built = programs_[i];
          if (built.is_wanted)
            built.checked = CheckedProgram::of(built.steps, built.kernels, trace_.metadata.devices);
        } catch (const Error& error) {
          programs_[i].obstacle = error.what();
        }
    };
    std::vector<std::future<void>> helpers(std::clamp(std::thread::hardware_concurrency(), 1U, 8U));
    for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, work);
    for (std::future<void>& helper : helpers) helper.get();
  }

  void make_plan() {
    for (const Built& built : programs_)
      plan_.programs.push_back(built.checked
                                   ? PlannedProgram{built.checked->code.text, built.checked->options,
                                                    !built.checked->code.unknown_function.empty()}
                                   : PlannedProgram());
    for (const auto& [number, launch] : launches_) {
      const Call& call = *call_at(trace_, launch.position);
      const ObjectId id = call.find(Role::kernel).id();
      const Built& built = programs_[launch.program];
      const std::string& name = names_.at(id);
      if (!built.checked || !built.checked->code.kernels.contains(name)) {
        report_.unchecked[name] = built.checked ? "its source does not define it for clang" : built.obstacle;
        continue;
      }
      const Instrumented& code = built.checked->code;
      if (!code.unknown_function.empty())
        report_.unchecked[name] = "its program hands a pointer to " + code.unknown_function;
      plan_.kernels.try_emplace(static_cast<std::uint64_t>(id), launch.program, code.kernels.at(name).sorts);
      plan_.launches.push_back(number);
      if (question_.traced && question_.traced->launch == call.index) plan_tracing(call, *question_.traced);
    }
    plan_.ends_at_fault = question_.ends_at_fault;
    plan_.finds_unwritten = question_.finds_unwritten;
    plan_.finds_nan = question_.only_nan;
    plan_.lists_touched = question_.lists_touched;
    if (!question_.watched) return;
    plan_.watched_root = static_cast<std::uint64_t>(question_.watched->first);
    plan_.watched_byte = question_.watched->second;
  }

  static Triple sizes_of(const Call& launch) {
    Triple sizes = triple_of(launch.find(Role::global_size));
    std::ranges::replace(sizes, 0, 1);
    return sizes;
  }

  void plan_tracing(const Call& launch, const MemoryAccess& access) {
    const Triple sizes = sizes_of(launch);
    const Triple offsets = triple_of(launch.find(Role::global_offset));
    std::uint64_t item = 0;
    for (std::size_t side = sizes.size(); side-- > 0;)
      item = item * sizes[side] + access.work_item[side] - offsets[side];
    plan_.traced_plus_one = item + 1;
    plan_.last_site = access.site;
    plan_.last_offset = access.is_image() ? packed_pixel(access.pixel) : access.start + access.offset;
  }

  /// With the state before the launch.
  MemoryAccess access_of(const Record& record, const LaunchLog& log, const State& state) const {
    const Launch& launch = launches_.at(log.call);
    const Call& call = *call_at(trace_, launch.position);
    const CheckedProgram& program = *programs_[launch.program].checked;
    const Kernel& kernel = *state.kernel_of(call);
    const auto site = static_cast<std::uint32_t>(record.site);
    MemoryAccess access{.launch = call.index,
                        .kernel = kernel.name,
                        .program = kernel.program,
                        .dimensions = std::max<unsigned>(call.find(Role::global_size).items().size(), 1),
                        .place = program.place_of(program.code.sites.at(site)),
                        .site = site,
                        .reads = program.code.sites[site].reads,
                        .writes = program.code.sites[site].writes,
                        .type = program.code.sites[site].type,
                        .size = record.size,
                        .element_size = std::max<std::uint64_t>(record.region >> 16 & 0xffffff, 1),
                        .offset = static_cast<std::int64_t>(record.offset),
                        .bytes = record.region >> 40};
    const Triple sizes = sizes_of(call);
    access.work_item = triple_of(call.find(Role::global_offset));
    access.work_item[0] += record.item % sizes[0];
    access.work_item[1] += record.item / sizes[0] % sizes[1];
    access.work_item[2] += record.item / sizes[0] / sizes[1];

    const std::uint64_t region = record.region & 0xffff;
    const std::vector<std::string>& parameters = program.code.kernels.at(kernel.name).names;
    if (region < parameters.size()) {
      const Value& value = kernel.arguments.at(region).value;
      access.array = parameters[region];
      access.argument = region;
      access.memory = state.memory(value.id()) ? value.id() : ObjectId{};
      if (const auto* pointer = value.get<Host>()) access.start = (*pointer)->offset;
      access.offset -= static_cast<std::int64_t>(access.start);
      access.size -= access.start;
    } else if (region < first_array) {
      access.memory = ObjectId{log.allocations.at(region - parameters.size())};
      access.array = "an allocation";
    } else if (region < null_region) {
      access.array = program.code.array_names.at(region - first_array);
    }
    if (const Memory* memory = state.memory(access.memory); memory && memory->image) {
      const auto coordinates = static_cast<std::int64_t>(record.size);
      access.pixel = {static_cast<std::int32_t>(coordinates), coordinates << 12 >> 44, coordinates >> 52};
      access.image_region = memory->image->region;
      access.type = memory->image->element;
      access.size = memory->size;
      access.bytes = access.element_size = memory->image->pixel;
      access.offset = static_cast<std::int64_t>(record.offset * access.bytes);
    }
    return access;
  }

  void take_record(const Record& record, const LaunchLog& log, const State& state) {
    const CheckedProgram& program = *programs_[launches_.at(log.call).program].checked;
    BadAccess bad{access_of(record, log, state)};
    if ((record.problem & 0xff) == watched_write) {
      report_.writer = bad;
      return;
    }
    const Site& site = program.code.sites[bad.site];
    bad.problem = static_cast<Problem>(record.problem & 0xff);
    bad.is_far = (record.problem >> 8 & 1) != 0 && (record.region & 0xffff) != null_region;
    bad.count = std::max<std::uint64_t>(record.problem >> 32, 1);
    bad.function = site.function;
    if (const std::uint64_t overflow = record.site >> 32; overflow != 0 && bad.problem == Problem::outside)
      if (const Site& product = program.code.sites.at(overflow - 1);
          program.code.flow.closure(site.address).contains(product.key))
        bad.overflow = program.place_of(product);
    if (report_.guesses.contains(bad.kernel)) bad.guessed_macro = report_.guesses.at(bad.kernel);
    if (bad.problem == Problem::unwritten || !bad.guessed_macro.empty()) bad.proof = Proof::suspected;
    if (bad.problem == Problem::unwritten) results_[log.call] = log.results;
    report_.bad.push_back(std::move(bad));
  }

  void take_trace(const LaunchLog& log, const State& state) {
    const Instrumented& code = programs_[launches_.at(log.call).program].checked->code;
    const Site& last = code.sites.at(question_.traced->site);
    std::set<DataFlow::Key> sources = code.flow.closure(question_.traces_value ? last.value : last.address);
    if (question_.traces_value && last.reads) sources.insert(last.key);
    for (const Record& record : log.traced) {
      const Site& site = code.sites.at(static_cast<std::uint32_t>(record.site));
      if (!site.reads || !sources.contains(site.key)) continue;
      MemoryAccess input = access_of(record, log, state);
      if ((record.problem & has_first_bytes) != 0) input.first_bytes = record.site >> 32;
      const auto is_same = [&](const MemoryAccess& other) {
        return other.memory == input.memory && other.offset == input.offset;
      };
      const bool is_faulty = (record.problem & 0xff) < static_cast<unsigned>(Problem::unwritten);
      if ((record.region & 0xffff) >= first_array) continue;
      report_.has_more_inputs |=
          input.memory == ObjectId{} || is_faulty || (question_.traces_value && record.problem >> 32 > 1);
      if (input.memory != ObjectId{} && !is_faulty && std::ranges::none_of(report_.inputs, is_same))
        report_.inputs.push_back(input);
    }
  }

  void take(const LaunchLog& log) {
    const std::size_t position = launches_.at(log.call).position;
    for (; applied_ < position; ++applied_) state_.apply(applied_, *trace_.steps[applied_]);
    if (!log.obstacle.empty())
      report_.unchecked[std::string(state_.kernel_name(*call_at(trace_, position)))] = log.obstacle;
    for (const Record& record : log.records) take_record(record, log, state_);
    if (!log.traced.empty()) take_trace(log, state_);
    report_.touched.insert(log.touched.begin(), log.touched.end());
  }

  /// To copy such bytes, or to multiply them by zero, is harmless. It is a bug if the launch's results change
  /// with what the bytes hold, and with nothing else.
  void weigh_unwritten_reads(RunOptions options, const RunWith& run) {
    plan_.plays_to_end = false;
    std::erase_if(plan_.launches, [&](std::uint64_t number) { return number > results_.rbegin()->first; });
    options.access_plan = packed(plan_);
    options.memory.clear();
    options.verify = false;
    const auto results_with = [&](std::uint8_t fill) {
      options.fill = fill;
      std::map<std::uint64_t, std::uint64_t> results;
      for (const std::string& bytes : run(options).access_logs)
        if (const auto log = unpacked<LaunchLog>(bytes); log.results != 0) results[log.call] = log.results;
      return results;
    };
    const std::uint8_t fill = options.fill;
    auto refilled = results_with(other_fill(fill));
    const auto changed = std::ranges::find_if(results_, [&](const auto& first) {
      return refilled.contains(first.first) && refilled[first.first] != first.second;
    });
    if (changed == results_.end() || results_with(fill)[changed->first] != changed->second) return;
    for (BadAccess& bad : report_.bad)
      if (bad.problem == Problem::unwritten && bad.guessed_macro.empty() &&
          bad.launch == call_at(trace_, launches_.at(changed->first).position)->index)
        bad.proof = Proof::proven;
  }

  const Trace& trace_;
  const AccessQuestion& question_;
  std::vector<Built> programs_;
  /// By the numbers that the player sees, which in an edited trace are not the calls' own.
  std::map<std::uint64_t, Launch> launches_;
  std::map<ObjectId, std::string> names_;  ///< of their kernels
  Plan plan_;
  AccessReport report_;
  State state_{trace_.metadata};
  std::size_t applied_ = 0;                         ///< the steps that the state has
  std::map<std::uint64_t, std::uint64_t> results_;  ///< of the launches that read unwritten bytes
};

}  // namespace

AccessReport check_accesses(const Trace& trace, const AccessQuestion& question, RunOptions options,
                            const RunWith& run) {
  return AccessCheck(trace, question, options.launches)
      .run({.place = std::move(options.place),
            .time_limit = options.time_limit,
            .verify = options.verify && !options.strict,
            .fill = options.fill,
            .memory = std::move(options.memory)},
           run);
}

}  // namespace clrepro::opencl

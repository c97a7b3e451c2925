#include "analysis/inspect/inspect.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/files.h"
#include "format/text.h"
#include "model/api.h"
#include "model/editing/dependencies.h"
#include "model/editing/draft.h"
#include "model/editing/isolated_launch.h"
#include "model/memory/memory_types.h"
#include "model/memory/numbers.h"
#include "model/state/step_printer.h"
#include "replay/argument_memory.h"
#include "replay/backend.h"
#include "replay/runner.h"

namespace clrepro {
namespace {

std::size_t position_to_inspect(const Trace& trace, std::uint64_t call) {
  if (const auto position = position_of_call(trace, call)) return *position;
  const std::uint64_t calls = count(trace).calls;
  throw Error(fmt::format("there is no call {}: {}", with_commas(call),
                          calls == 0 ? "the trace has none"
                                     : fmt::format("the trace's calls are 0 to {}; `clrepro dump` lists them",
                                                   with_commas(calls - 1))));
}

std::optional<MemoryTypes::Type> type_asked_for(const std::string& name) {
  if (name.empty()) return std::nullopt;
  const ElementType element = source::element_named(name);
  if (element.sort != ElementType::Sort::unknown) return MemoryTypes::Type{element, lanes_in(name)};
  throw Error(fmt::format(
      "--as {} is no type; use char, uchar, short, ushort, int, uint, long, ulong, half, float or "
      "double, or a vector such as float4",
      printable(name)));
}

class Inspector {
 public:
  Inspector(const Trace& trace, const InspectOptions& options)
      : trace_(trace),
        options_(options),
        type_(type_asked_for(options.type)),
        position_(position_to_inspect(trace, options.call)),
        call_(*call_at(trace, position_)),
        types_(*trace.store),
        printer_(trace.metadata, &types_) {}

  Inspection run(const std::filesystem::path& file) {
    choose();
    for (Inspected& shown : result_.arguments) describe(shown);
    const auto has_remark = [](const Inspected& shown) { return !shown.remark.empty(); };
    if (options_.run && !std::ranges::all_of(result_.arguments, [&](const Inspected& shown) {
          return !shown.is_memory() || has_remark(shown);
        }))
      replay(file);
    return std::move(result_);
  }

 private:
  /// After the call. Released objects stay known in it.
  const State& state() const { return printer_.state(); }

  bool pools_memory() const { return api_of(trace_.metadata).traits.pools_memory; }

  void choose() {
    const bool is_launch = call_.meaning() == Meaning::launch;
    if (!is_launch || !options_.object.empty()) types_.learn(trace_, options_.call);
    for (std::size_t position = 0; position <= position_; ++position) printer_.see(*trace_.steps[position]);
    result_ = {.call = options_.call,
               .function = std::string(call_.row().name),
               .line = printer_.line(call_),
               .site = trace_.metadata.call_site(call_.site),
               .global_size = triple_of(call_.find(Role::global_size)),
               .before = options_.before};
    if (!options_.object.empty())
      add_object(object_named(options_.object));
    else if (const Kernel* kernel = state().kernel_of(call_))
      add_arguments(*kernel);
    else
      add_operands();
    if (options_.member && !options_.argument)
      throw Error("--member needs --arg, for the struct that it is in");
    if (options_.argument) keep_only(*options_.argument);
  }

  ObjectId object_named(const std::string& name) const {
    std::uint64_t number = 0;
    const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
    std::from_chars(name.data() + digits, name.data() + name.size(), number);
    const ObjectId id{number};
    if (!state().object(id) || object_name(state(), id) != name)
      throw Error(fmt::format("there is no object {} by call {}; name one as `clrepro dump` does, as in mem7",
                              printable(name), with_commas(options_.call)));
    if (const std::string reason = why_absent(id); !reason.empty()) throw Error(reason);
    return id;
  }

  /// Empty if the object exists at the moment that is asked for.
  std::string why_absent(ObjectId id) const {
    const Object& object = *state().object(id);
    const std::string name = object_name(state(), id);
    if (options_.before && object.made_at == position_)
      return fmt::format("{} is made by call {}, so leave out --before", name, with_commas(options_.call));
    if (object.alive() || (options_.before && object.released_at == position_)) return "";
    const Call* release = call_at(trace_, object.released_at);
    return fmt::format("{} was released by call {}; inspect that call with --before, or an earlier one", name,
                       with_commas(release ? release->index : options_.call));
  }

  void add_object(ObjectId id) {
    if (const Kernel* kernel = state().kernel(id)) return add_arguments(*kernel);
    if (!state().memory(id))
      throw Error(
          fmt::format("{} holds no memory; --object takes a buffer, an image, an allocation or a kernel",
                      options_.object));
    add_memory(0, options_.object, id);
  }

  void add_arguments(const Kernel& kernel) {
    result_.kernel = kernel.name;
    // The call may be the very one that sets an argument.
    const bool undoes =
        options_.before && call_.meaning() == Meaning::set_argument && state().kernel_of(call_) == &kernel;
    const State earlier = undoes ? state_of(trace_, StoredPointers::ignored, position_) : State();
    const bool is_launched = call_.meaning() == Meaning::launch && state().kernel_of(call_) == &kernel;
    for (KernelArgument& argument :
         is_launched ? arguments_of(state(), call_, types_.sources())
                     : arguments_of(state(), undoes ? *earlier.kernel_of(call_) : kernel, types_.sources()))
      result_.arguments.push_back({std::move(argument)});
  }

  void add_memory(std::uint64_t index, std::string_view name, ObjectId id) {
    const MemoryTypes::Type type = types_.of(state(), id);
    result_.arguments.push_back({{.index = index,
                                  .name = std::string(name),
                                  .element = type.element,
                                  .lanes = type.lanes,
                                  .memory = id,
                                  .size = state().memory(id)->size}});
  }

  void add_operands() {
    const Function& row = call_.row();
    for (std::size_t i = 0; i < row.arity; ++i)
      if (state().memory(call_.args[i].id())) add_memory(i, row.params[i].name, call_.args[i].id());
    if (state().memory(call_.result.id())) add_memory(row.arity, "result", call_.result.id());
  }

  void keep_only_member(std::uint64_t offset) {
    std::erase_if(result_.arguments, [&](const Inspected& shown) { return shown.member != offset; });
    if (result_.arguments.empty())
      throw Error(fmt::format("argument {} has no pointer at byte {}; without --member, all are listed",
                              options_.argument.value_or(0), offset));
  }

  void keep_only(std::uint64_t index) {
    std::string known;
    for (const Inspected& shown : result_.arguments)
      known += fmt::format("{}{}", known.empty() ? "" : ", ", shown.index);
    std::erase_if(result_.arguments, [&](const Inspected& shown) { return shown.index != index; });
    if (result_.arguments.empty())
      throw Error(fmt::format("call {}, {}, has no argument {} to show; it has {}",
                              with_commas(options_.call), result_.function, index,
                              known.empty() ? "none" : known));
    if (options_.member) keep_only_member(*options_.member);
    if (const Inspected& shown = result_.arguments.front(); shown.is_memory())
      if (const std::string reason = why_absent(shown.memory); !reason.empty()) throw Error(reason);
  }

  std::string remark_on_value(const Inspected& shown) const {
    if (!shown.given) return "not set";
    const Value& value = shown.given->value;
    const bool is_local = shown.type.find("local ") != std::string::npos || shown.given->size > sizeof(void*);
    if (value.is<Null>()) return is_local ? human_size(shown.given->size) + " of local memory" : "NULL";
    if (value.is<Handle>() && state().object(value.id())) return object_name(state(), value.id());
    const bool is_number =
        shown.element.sort != ElementType::Sort::unknown && shown.type.find('*') == std::string::npos;
    if (is_number && value.is<Bytes>() && value.data_size() % shown.element.size == 0) return "";
    return printer_.value_text(value, {.kind = Kind::argument});
  }

  void describe(Inspected& shown) const {
    if (type_ && (shown.is_memory() || options_.argument)) {
      shown.element = type_->element;
      shown.lanes = type_->lanes;
    }
    if (!shown.is_memory()) {
      shown.remark = remark_on_value(shown);
      return;
    }
    const Memory& memory = *state().memory(shown.memory);
    shown.object = object_name(state(), shown.memory);
    shown.image = memory.image;
    shown.remark = memory.size == 0 ? "its bytes cannot be read" : why_absent(shown.memory);
    if (pools_memory() && shown.size > MemoryRequest::largest)
      shown.remark = fmt::format("it is larger than {}", human_size(MemoryRequest::largest));
    if (!memory.image) return;
    const std::uint64_t order =
        triple_of(maker_of(trace_, state(), shown.memory)->find(Role::image_format))[0];
    const std::string order_name = constant_name(Names::enumerant, order);
    shown.channels = order_name.substr(
        std::min(order_name.find_first_not_of("_s", order_name.find('_')), order_name.size()));
    shown.lanes = std::max<std::uint64_t>(memory.image->pixel / shown.element.size, 1);
  }

  std::set<ObjectId> wanted_memory() const {
    std::set<ObjectId> wanted;
    for (const Inspected& shown : result_.arguments)
      if (shown.is_memory() && shown.remark.empty()) wanted.insert(shown.memory);
    return wanted;
  }

  /// The steps that the call and the wanted memory depend on. The memory's come from pretending to read it.
  std::vector<bool> needed_steps() const {
    Trace probe{trace_.metadata, {trace_.steps.begin(), trace_.steps.begin() + position_ + 1}, trace_.store};
    std::vector<bool> kept(probe.steps.size());
    // What a launch depends on is then only a guess.
    if (pools_memory()) return std::vector<bool>(kept.size(), true);
    kept[position_] = true;
    for (const ObjectId id : wanted_memory()) {
      kept[*state().object(id)->made_at] = true;
      const ObjectId root = state().memory(id)->root;
      Call creation = *maker_of(trace_, state(), root);
      if (!whole_extent(*state().memory(root))) continue;
      probe.append(api_of(creation).read_all(creation, {}, ObjectId{UINT64_MAX}));
      kept.push_back(true);
    }
    // Later calls may set the user events that these wait for.
    const std::size_t probes = kept.size() - position_ - 1;
    probe.steps.insert(probe.steps.end(), trace_.steps.begin() + position_ + 1, trace_.steps.end());
    if (!has_user_events()) probe.steps.resize(kept.size());
    kept.resize(probe.steps.size());
    kept = with_needs(probe, std::move(kept), Follow::changes);
    kept.erase(kept.begin() + position_ + 1, kept.begin() + position_ + 1 + probes);
    kept.resize(trace_.steps.size());
    return kept;
  }

  bool has_user_events() const {
    return std::any_of(trace_.steps.begin(), trace_.steps.begin() + position_ + 1, [](const auto& step) {
      const auto* call = std::get_if<Call>(step.get());
      return call && call->meaning() == Meaning::make_user_event;
    });
  }

  /// Its calls do not overlap, are outside callbacks, and keep their numbers as their `index`.
  Trace slice() const {
    const std::vector<bool> kept = needed_steps();
    Trace flat{trace_.metadata, {}, trace_.store};
    flat.metadata.outcome = {};
    const bool may_be_held = has_user_events();
    for (std::size_t position = 0; position < kept.size(); ++position) {
      const Call* call = call_at(trace_, position);
      if (!kept[position] || (position == position_ && !plays_call())) continue;
      if (!call || (!call->open && !call->find(Kind::callback).is<Callback>())) {
        flat.steps.push_back(trace_.steps[position]);
        continue;
      }
      // It may have waited for a user event that a later call sets.
      const bool may_deadlock = call->open && may_be_held;
      if (may_deadlock && call->row().trait == Trait::wait) continue;
      Call alone = *call;
      if (may_deadlock) alone.replace(Role::blocking, Number{0});
      alone.open = false;
      drop_callback(alone);
      flat.append(std::move(alone));
    }
    return Draft(flat).finish();
  }

  /// Nothing but a command changes memory, and a release would take it away.
  bool plays_call() const {
    return !options_.before && (call_.row().is_command() || !call_.result.is<Null>());
  }

  bool lists_touched() const {
    return options_.lists_touched && call_.meaning() == Meaning::launch && plays_call() &&
           options_.object.empty();
  }

  void list_touched(const Trace& launch, const RunFiles& files) {
    save_trace(launch, files.trace, Writer::Chunks::only_in_memory);
    const auto report = player_backend(trace_.metadata.api)
                            .check_accesses(launch, {.launches = {call_.index}, .lists_touched = true},
                                            options_.replay, [&](const RunOptions& how) {
                                              return Runner().run(files, how, options_.cancelled);
                                            });
    if (!report || !report->gaps().empty()) return;
    for (Inspected& shown : result_.arguments) {
      if (!shown.is_memory() || shown.image || shown.size > largest_touched_memory) continue;
      if (!pools_memory())
        shown.touched =
            report->touched.contains(shown.index) ? report->touched.at(shown.index) : TouchedBytes();
      for (const TouchedArray& array : report->touched_arrays)
        if (shown.address - array.addresses.begin < array.addresses.size())
          shown.touched = array.within({shown.address, shown.address + shown.size});
    }
  }

  void replay(const std::filesystem::path& file) {
    const Trace sliced = slice();
    std::vector<std::uint64_t> numbers;
    for_each_call(sliced, [&](std::size_t, const Call& call) { numbers.push_back(call.index); });
    const auto own = static_cast<std::uint64_t>(std::ranges::find(numbers, call_.index) - numbers.begin());
    RunOptions options = options_.replay;
    std::vector<KernelArgument> wanted;
    for (const Inspected& shown : result_.arguments)
      if (shown.is_memory() && shown.remark.empty()) wanted.push_back(shown);
    std::map<ObjectId, MemoryRequest> requests = requests_for(wanted, own);
    for (const std::uint64_t when : {own, MemoryRequest::at_end})
      for (auto& [id, request] : requests) {
        if (!pools_memory()) request = {.object = id};
        request.before_call = when;
        options.memory.push_back(request);
      }

    // The same replay takes a snapshot, so that the second one is of this launch alone.
    std::optional<IsolatedLaunch> isolated;
    if (const auto position = position_of_call(sliced, own); position && lists_touched() && !pools_memory()) {
      isolated.emplace(sliced, *position);
      for (const auto& [id, size] : isolated->memory())
        if (!requests.contains(id)) options.memory.push_back({own, id});
    }

    const ScratchFolder scratch;
    const RunFiles files{.trace = scratch.path() / "slice.cltrace", .data = {file}};
    save_trace(sliced, files.trace, Writer::Chunks::only_in_memory);
    Run run = Runner().run(files, options, options_.cancelled);
    if (!run.obstacle.empty()) throw Error("the trace cannot run here: " + run.obstacle, run.exit_code);
    // An overrun that has damaged the driver's heap says more than what comes of it.
    if (const OutcomeKind kind = run.outcome.kind();
        (kind == OutcomeKind::crash || kind == OutcomeKind::hang) && run.outcome.signature.kernel.empty() &&
        !pools_memory()) {
      options.guard = true;
      if (Run guarded = Runner().run(files, options, options_.cancelled); guarded.outcome.guard)
        run = std::move(guarded);
    }
    for (const SeenMemory& seen : run.memory)
      for (Inspected& shown : result_.arguments)
        if (shown.memory == seen.object && shown.remark.empty())
          (seen.call == own || options_.before ? shown.before : shown.after) =
              seen.bytes.substr(shown.offset - requests.at(seen.object).offset, shown.size);

    for (auto* number : {&run.outcome.call, &run.outcome.launch})
      if (*number && **number < numbers.size()) *number = numbers[**number];
    result_.failure = run.outcome;
    result_.before |= run.outcome.kind() != OutcomeKind::ok;
    if (isolated) list_touched(isolated->with(memory_before(run, own)).value_or(sliced), files);
    if (lists_touched() && pools_memory() && !result_.before) list_touched(sliced, files);
    result_.device = run.device;
    result_.output = std::move(run.output);
    result_.calls_replayed = numbers.size();
    for (Inspected& shown : result_.arguments)
      if (shown.is_memory() && shown.remark.empty() && !shown.bytes())
        shown.remark = run.outcome.kind() == OutcomeKind::ok
                           ? "a user event holds its commands back, or the driver refuses to read it"
                           : "the replay did not get this far";
  }

  const Trace& trace_;
  const InspectOptions& options_;
  const std::optional<MemoryTypes::Type> type_;
  const std::size_t position_;
  const Call& call_;
  MemoryTypes types_;
  StepPrinter printer_;
  Inspection result_;
};

}  // namespace

std::string object_name(const State& state, ObjectId id) {
  return fmt::format("{}{}", name_of(state.object(id)->type), static_cast<std::uint64_t>(id));
}

Inspection inspect(const Trace& trace, const std::filesystem::path& file, const InspectOptions& options) {
  return Inspector(trace, options).run(file);
}

}  // namespace clrepro

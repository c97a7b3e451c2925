#include "report/export/cuda/python.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "analysis/explain/explain.h"
#include "model/cuda/calls.h"
#include "model/cuda/isolation.h"
#include "model/cuda/symbols.h"
#include "model/cuda/uploads.h"
#include "model/memory/numbers.h"
#include "model/programs/options.h"
#include "model/programs/source_programs.h"
#include "report/export/python_text.h"

namespace clrepro::cuda {
namespace {

constexpr std::string_view watcher_source =
#include "watcher.py.inc"
    ;

/// What the host has uploaded there.
std::string contents_of(const Trace& trace, const KernelArgument& argument) {
  if (argument.size > python::largest_array) throw Error(argument_title(argument) + " has more than 1 GiB");
  std::string bytes(argument.size, '\0');
  for_each_call(trace, [&](std::size_t, const Call& call) {
    const HostRange* const to = pointer_of(call, Role::destination_pointer);
    const HostRange* const from = pointer_of(call, Role::source_pointer);
    if (!to || to->block != argument.memory) return;
    if (!from || from->block != plain_host || call.row().has(Role::region))
      throw Error(fmt::format("an array gets its data through {}", call.row().name));
    const std::string data = trace.store->read(from->contents);
    const std::uint64_t begin = std::max(to->address, argument.address);
    if (begin - to->address < data.size() && begin - argument.address < bytes.size())
      data.copy(&bytes[begin - argument.address], bytes.size() - (begin - argument.address),
                begin - to->address);
  });
  return bytes;
}

/// CuPy names the GPU and its own headers by itself.
std::vector<std::string> options_for_cupy(const std::string& recorded) {
  std::vector<std::string> options;
  for (const std::string& option : split_options(recorded))
    if (option.starts_with("-D") || option.starts_with("--std") || option.starts_with("-std") ||
        option.ends_with("fast_math"))
      options.push_back(python::string(option) + ",");
  return options;
}

/// For the watcher's request. The element is counted from where the kernel's argument points.
Json value_in(const Tensor& tensor, std::int64_t element, const std::string& value) {
  return {{"dtype", tensor_types[tensor.type]},
          {"bytes", tensor.bytes},
          {"address", tensor.address},
          {"element", element},
          {"value", value}};
}

/// The bytes of each of the argument's elements that the trace's uploads make other than zero, by index.
std::map<std::uint64_t, std::string> elements_sent_to(const Trace& trace, const KernelArgument& argument,
                                                      std::size_t width) {
  std::map<std::uint64_t, std::string> elements;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    const HostRange* const source = upload_of(call);
    if (!source) return;
    std::uint64_t offset = pointer_of(call, Role::destination_pointer)->address - argument.address;
    for (const char byte : trace.store->read(source->contents)) {
      if (byte != 0 && offset < argument.size)
        elements.try_emplace(offset / width, width, '\0').first->second[offset % width] = byte;
      ++offset;
    }
  });
  return elements;
}

/// A failure can take several values, such as a position and the entry of a table there. The minimizer has
/// found them, if it has left few.
std::vector<Json> values_in_small_case(const std::filesystem::path& file) {
  constexpr std::uint64_t most_bytes = 4096;
  constexpr std::size_t most_values = 16;
  if (const Totals totals = read_info(file).metadata.totals;
      totals.launches != 1 || totals.data_bytes > most_bytes)
    return {};
  const Trace small = load_trace(file);
  std::vector<Json> values;
  for (const KernelArgument& argument : arguments_of_launch(small)) {
    const ElementType type = argument.tensor ? element_of(*argument.tensor) : ElementType();
    if (type.sort == ElementType::Sort::unknown) continue;
    for (const auto& [element, bytes] : elements_sent_to(small, argument, type.size))
      values.push_back(
          value_in(*argument.tensor, static_cast<std::int64_t>(element), number_text(bytes, 0, type)));
  }
  return values.size() <= most_values ? values : std::vector<Json>();
}

}  // namespace

std::string cupy_program(const Trace& trace) {
  const std::size_t position = python::only_launch_of(trace);
  const Call& launch = *call_at(trace, position);
  const State state = state_of(trace, StoredPointers::ignored, position);
  const Kernel* const kernel = state.kernel_of(launch);
  const Origin steps = kernel ? steps_of(state, kernel->program, *trace.store) : Origin();
  if (steps.size() != 1 || steps[0].source.find("#include \"") != std::string::npos)
    throw Error("its kernel is not compiled from one text of source");
  if (launch.row().has(Role::properties)) throw Error("its launch has attributes");
  if (takes_struct(launch)) throw Error("its kernel takes a struct");
  KernelSources sources(*trace.store);
  std::string arrays;
  std::vector<std::string> arguments;
  for (const KernelArgument& argument : arguments_of(state, launch, sources)) {
    const std::string name = fmt::format("array{}", argument.index);
    if (argument.memory != ObjectId{})
      arrays += python::array_lines(name, argument, contents_of(trace, argument));
    const bool is_pointer = argument.type.find('*') != std::string::npos;
    arguments.push_back(
        (argument.memory != ObjectId{}
             ? fmt::format("cp.asarray({})", name)
             : python::numbers(
                   argument.given->value.text(),
                   is_pointer ? ElementType{ElementType::Sort::unsigned_integer, 8} : argument.element)) +
        ",");
  }
  const bool is_mangled = kernel->symbol != kernel->name;
  return fmt::format(R"py(# Needs numpy and CuPy. It exits with 0 once the failure is gone.
import cupy as cp
import numpy as np

SOURCE = {}

{}
module = cp.RawModule(code=SOURCE, options=({}){})
kernel = module.get_function({})
kernel(({}), ({}), ({}), shared_mem={})
cp.cuda.Device().synchronize()
)py",
                     python::long_string(steps[0].source), arrays,
                     fmt::join(options_for_cupy(steps[0].options), " "),
                     is_mangled ? fmt::format(", name_expressions=[{}]", python::string(kernel->name)) : "",
                     python::string(kernel->name), fmt::join(triple_of(launch.find(Role::grid)), ", "),
                     fmt::join(triple_of(launch.find(Role::local_size)), ", "), fmt::join(arguments, " "),
                     launch.find(Role::size).number());
}

std::optional<ScriptWatcher> script_watcher(const Metadata& recorded, const Explanation& explanation,
                                            const std::filesystem::path& small_case, bool anonymous) {
  const auto has_loaded = [&](std::string_view package) {
    return std::ranges::any_of(recorded.libraries, [&](const std::string& library) {
      return library.find(package) != std::string::npos;
    });
  };
  const Signature& death = explanation.outcome.signature;
  const bool is_operator = !explanation.kernel_owner.empty() && explanation.kernel_owner != "program" &&
                           explanation.kernel_owner != generated_by_torch;
  // An operator's script has nothing of the user's but shapes and a few values.
  if (!death.status().is_sticky || death.kernel.empty() || !has_loaded("torch") ||
      (!is_operator && (anonymous || !has_loaded("triton"))))
    return std::nullopt;
  Json request = {{"triton_kernel", is_operator ? "" : death.kernel},
                  {"values", values_in_small_case(small_case)}};
  if (const auto& chain = explanation.chain;
      !chain.empty() && chain[0].tensor && !chain[0].is_first_not_finite)
    request["values"].push_back(value_in(*chain[0].tensor, chain[0].read.element(), chain[0].value));
  // Each error then comes from the very call whose kernel has died. A kernel that torch.compile has from its
  // cache or from another process lacks the names that its source uses.
  return ScriptWatcher{watcher_source,
                       {{"CUDA_LAUNCH_BLOCKING", "1"},
                        {"TORCHINDUCTOR_FORCE_DISABLE_CACHES", "1"},
                        {"TORCHINDUCTOR_COMPILE_THREADS", "1"},
                        {"CLREPRO_SCRIPT_REQUEST", request.dump()}}};
}

}  // namespace clrepro::cuda

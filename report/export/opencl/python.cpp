#include "report/export/opencl/python.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/editing/draft.h"
#include "model/programs/options.h"
#include "model/programs/source_programs.h"
#include "report/export/python_text.h"

namespace clrepro::opencl {
namespace {

/// What the host has put into the buffer before the launch.
std::string contents_of(const Trace& trace, ObjectId buffer, std::uint64_t size, std::size_t launch) {
  std::string bytes(size, '\0');
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    const bool makes_it = call.result.id() == buffer;
    const bool is_given_it =
        std::ranges::any_of(call.args, [&](const Value& value) { return value.id() == buffer; });
    if (position >= launch || call.failed() || (!makes_it && !(is_given_it && call.row().is_command())))
      return;
    const auto* const host = call.find(Role::pointer).get<Host>();
    const std::uint64_t offset = std::min(call.find(Role::offset).number(), size);
    const std::uint64_t length = std::min(call.find(Role::size).number(), size - offset);
    const std::string_view pattern = call.find(Role::value).text();
    if (call.meaning() == Meaning::fill && !pattern.empty()) {
      for (std::uint64_t at = 0; at < length; ++at) bytes[offset + at] = pattern[at % pattern.size()];
    } else if (makes_it || (call.meaning() == Meaning::write && call.row().has(Role::size))) {
      if (host) trace.store->read((*host)->contents).copy(&bytes[offset], length);
    } else if (call.meaning() != Meaning::read) {
      throw Error(fmt::format("a buffer gets its data through {}", call.row().name));
    }
  });
  return bytes;
}

class ScriptWriter {
 public:
  explicit ScriptWriter(const Trace& trace)
      : trace_(trace),
        position_(python::only_launch_of(trace)),
        launch_(call_at(trace, position_)),
        state_(state_of(trace, StoredPointers::ignored, position_)) {}

  std::string script() {
    const Kernel* const kernel = state_.kernel_of(*launch_);
    const Origin steps = kernel ? steps_of(state_, kernel->program, *trace_.store) : Origin();
    if (steps.size() != 1 || !steps[0].includes.headers.empty())
      throw Error("its kernel is not built from one text of source");
    KernelSources sources(*trace_.store);
    std::vector<std::string> arguments;
    for (const KernelArgument& argument : arguments_of(state_, *launch_, sources))
      arguments.push_back(expression_for(argument));
    const Device* const device = trace_.metadata.device();
    return fmt::format(
        R"py(# Needs numpy and pyopencl. It exits with 0 once the failure is gone.
import numpy as np
import pyopencl as cl

SOURCE = {}

platforms = cl.get_platforms()
platform = next((p for p in platforms if p.name == {}), platforms[0])
context = cl.Context(platform.get_devices()[:1])
queue = cl.CommandQueue(context)
COPY = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR

{}
kernel = cl.Kernel(cl.Program(context, SOURCE).build({}), {})
kernel.set_args({})
try:
    cl.enqueue_nd_range_kernel(queue, kernel, {}, {}, {})
    queue.finish()
except cl.Error as error:
    raise SystemExit(f"OpenCL error {{error.code}}")
)py",
        python::long_string(steps[0].source), python::string(device ? device->platform_name : ""), buffers_,
        python::string(join_options(portable_options(steps[0].options))), python::string(kernel->name),
        fmt::join(arguments, ", "), sizes(Role::global_size), sizes(Role::local_size),
        sizes(Role::global_offset));
  }

 private:
  std::string sizes(Role role) const {
    std::vector<std::uint64_t> numbers;
    for (const Value& item : launch_->find(role).items()) numbers.push_back(item.number());
    return numbers.empty() ? "None" : fmt::format("[{}]", fmt::join(numbers, ", "));
  }

  std::string expression_for(const KernelArgument& argument) {
    if (!argument.given) throw Error(argument_title(argument) + " is not set");
    if (argument.memory != ObjectId{}) return buffer_for(argument);
    const Value& value = argument.given->value;
    const std::string_view bytes = value.text();
    const bool is_pointer = argument.type.find('*') != std::string::npos;
    if (value.is<Null>() && argument.type.find("local") != std::string::npos)
      return fmt::format("cl.LocalMemory({})", argument.given->size);
    if (is_pointer && bytes.find_first_not_of('\0') == std::string_view::npos) return "None";
    if (is_pointer || bytes.empty())
      throw Error(argument_title(argument) + " is neither a buffer nor a number");
    return python::numbers(bytes, argument.element);
  }

  /// Returns the name of its variable.
  std::string buffer_for(const KernelArgument& argument) {
    const auto [known, is_new] = names_.try_emplace(argument.memory, fmt::format("buffer{}", argument.index));
    if (!is_new) return known->second;
    const Memory& memory = *state_.memory(argument.memory);
    if (memory.image || memory.parent != ObjectId{} || memory.address != 0 ||
        memory.size > python::largest_array)
      throw Error(argument_title(argument) + " is not a plain buffer of up to 1 GiB");
    const std::string bytes = contents_of(trace_, argument.memory, memory.size, position_);
    buffers_ += python::array_lines("data", argument, bytes);
    buffers_ += fmt::format("{} = cl.Buffer(context, COPY, hostbuf=data)\n", known->second);
    return known->second;
  }

  const Trace& trace_;
  const std::size_t position_;
  const Call* const launch_;
  const State state_;
  std::map<ObjectId, std::string> names_;  ///< of the buffers' variables
  std::string buffers_;                    ///< the lines that make them
};

}  // namespace

std::string python_program(const Trace& trace) { return ScriptWriter(trace).script(); }

}  // namespace clrepro::opencl

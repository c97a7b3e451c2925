#include "report/export/opencl/python.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "model/editing/draft.h"
#include "model/memory/numbers.h"
#include "model/programs/options.h"
#include "model/programs/source_programs.h"
#include "model/state/kernel_arguments.h"

namespace clrepro::opencl {
namespace {

constexpr std::uint64_t largest_buffer = std::uint64_t{1} << 30;
constexpr std::size_t most_values = 16;  ///< other than zero, in one buffer

/// The inside of a Python string, which has only printable ASCII and perhaps line ends.
std::string escaped(std::string_view text, bool keeps_lines) {
  std::string inside;
  for (const unsigned char letter : text) {
    const bool is_plain = (letter >= ' ' && letter <= '~') || (keeps_lines && letter == '\n');
    if (letter == '\\' || letter == '"') inside += '\\';
    inside += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\x{:02x}", letter);
  }
  return inside;
}

std::string python_string(std::string_view text) { return fmt::format("\"{}\"", escaped(text, false)); }

/// The numbers in which bytes are written: the kernel's own where they fit, else words or bytes.
ElementType type_for(ElementType declared, std::uint64_t bytes) {
  using Sort = ElementType::Sort;
  const bool is_number = declared.sort != Sort::unknown && declared.sort < Sort::signed_fraction;
  if (is_number && bytes % declared.size == 0) return declared;
  return {Sort::unsigned_integer, static_cast<std::uint8_t>(bytes % 4 == 0 ? 4 : 1)};
}

std::string numpy_type(ElementType type) {
  using Sort = ElementType::Sort;
  const char* const stem = type.sort == Sort::floating         ? "float"
                           : type.sort == Sort::signed_integer ? "int"
                                                               : "uint";
  return fmt::format("np.{}{}", stem, 8 * type.size);
}

std::string literal(std::string_view bytes, std::uint64_t index, ElementType type) {
  const std::string text = number_text(bytes, index, type);
  const bool is_word = text.ends_with("nan") || text.ends_with("inf");
  return is_word || text == "-0" ? fmt::format("float(\"{}\")", text) : text;
}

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
  explicit ScriptWriter(const Trace& trace) : trace_(trace) {
    for_each_call(trace, [&](std::size_t position, const Call& call) {
      if (call.row().trait != Trait::launch) return;
      if (launch_ || call.meaning() != Meaning::launch)
        throw Error("the trace has more than one launch; minimize it first");
      launch_ = &call;
      position_ = position;
    });
    if (!launch_) throw Error("the trace launches no kernel");
    state_ = state_of(trace, StoredPointers::ignored, position_);
  }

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

SOURCE = """\
{}"""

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
        escaped(without_byte_order_mark(steps[0].source), true),
        python_string(device ? device->platform_name : ""), buffers_,
        python_string(join_options(portable_options(steps[0].options))), python_string(kernel->name),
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
    const ElementType type = type_for(argument.element, bytes.size());
    std::vector<std::string> numbers(bytes.size() / type.size);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = literal(bytes, i, type);
    return numbers.size() == 1
               ? fmt::format("{}({})", numpy_type(type), numbers[0])
               : fmt::format("np.array([{}], {})", fmt::join(numbers, ", "), numpy_type(type));
  }

  /// Returns the name of its variable.
  std::string buffer_for(const KernelArgument& argument) {
    const auto [known, is_new] = names_.try_emplace(argument.memory, fmt::format("buffer{}", argument.index));
    if (!is_new) return known->second;
    const Memory& memory = *state_.memory(argument.memory);
    if (memory.image || memory.parent != ObjectId{} || memory.address != 0 || memory.size > largest_buffer)
      throw Error(argument_title(argument) + " is not a plain buffer of up to 1 GiB");
    const std::string bytes = contents_of(trace_, argument.memory, memory.size, position_);
    const ElementType type = type_for(argument.element, bytes.size());
    buffers_ += fmt::format("data = np.zeros({}, {}){}\n", bytes.size() / type.size, numpy_type(type),
                            argument.name.empty() ? "" : "  # " + escaped(argument.name, false));
    std::vector<std::uint64_t> indices;
    std::vector<std::string> values;
    for (std::size_t at = bytes.find_first_not_of('\0'); at != std::string::npos;
         at = bytes.find_first_not_of('\0', (indices.back() + 1) * type.size)) {
      if (indices.size() == most_values)
        throw Error(fmt::format("{} holds more than {} numbers that are not zero", argument_title(argument),
                                most_values));
      indices.push_back(at / type.size);
      values.push_back(literal(bytes, indices.back(), type));
    }
    if (indices.size() == 1) buffers_ += fmt::format("data[{}] = {}\n", indices[0], values[0]);
    if (indices.size() > 1)
      buffers_ += fmt::format("data[[{}]] = [{}]\n", fmt::join(indices, ", "), fmt::join(values, ", "));
    buffers_ += fmt::format("{} = cl.Buffer(context, COPY, hostbuf=data)\n", known->second);
    return known->second;
  }

  const Trace& trace_;
  const Call* launch_ = nullptr;
  std::size_t position_ = 0;
  State state_;
  std::map<ObjectId, std::string> names_;  ///< of the buffers' variables
  std::string buffers_;                    ///< the lines that make them
};

}  // namespace

std::string python_program(const Trace& trace) {
  const OutcomeKind kind = trace.metadata.outcome.kind();
  if (kind != OutcomeKind::ok && kind != OutcomeKind::crash && kind != OutcomeKind::api_error)
    throw Error(fmt::format("it would not show a failure of the kind {}", name_of(kind)));
  return ScriptWriter(trace).script();
}

}  // namespace clrepro::opencl

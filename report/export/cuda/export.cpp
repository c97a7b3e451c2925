// Writes a CUDA trace as a C program that needs only NVIDIA's driver.
#include "report/export/export.h"

#include <fmt/format.h>

#include <cstring>

#include "format/cuda/image.h"
#include "model/cuda/lowering.h"
#include "model/editing/draft.h"
#include "model/memory/numbers.h"
#include "model/memory/tensor_overrun.h"
#include "model/state/kernel_arguments.h"
#include "report/export/cuda/python.h"
#include "report/export/cuda/support.h"
#include "report/export/literals.h"

namespace clrepro::cuda {
namespace {

Reservations reservations_of(const Trace& trace) {
  Reservations reservations;
  for_each_call(trace, [&](std::size_t, const Call& call) { reservations.see(call); });
  return reservations;
}

/// A compiler takes long over one function of many thousands of lines.
constexpr std::size_t most_statements = 500;

class ProgramWriter {
 public:
  explicit ProgramWriter(const Trace& trace)
      : trace_(trace), outcome_(trace.metadata.outcome), state_(trace.metadata) {}

  Reproducer program() {
    statement("CHECK(cuInit(0));");
    for (const PageRun& range : lowering_.pages().reserved())
      statement(fmt::format("reserve({:#x}, {:#x});", range.address, range.size));
    variables_.insert("context");
    check("cuDevicePrimaryCtxRetain(&context, 0)");
    check("cuCtxSetCurrent(context)");
    for (std::size_t position = 0; position < trace_.steps.size(); ++position) write_step(position);
    check("cuCtxSynchronize()");
    const std::string body = functions();
    result_.command = "cc repro.c -lcuda && " + environment_prefix(trace_.metadata.application) + "./a.out";
    result_.program = heading() + support_for(body) + "\n" + declarations() + body;
    return std::move(result_);
  }

 private:
  void statement(const std::string& text) { statements_.push_back(text); }
  void check(const std::string& call) { statement(fmt::format("CHECK({});", call)); }

  std::string heading() const {
    const Device* const device = trace_.metadata.device();
    return fmt::format("/* {}\n{}   Build and run: {} */\n", c::comment_text(to_string(outcome_.signature)),
                       device ? fmt::format("   Recorded on {}, {}.\n", c::comment_text(to_string(*device)),
                                            c::comment_text(device->version))
                              : "",
                       c::comment_text(result_.command));
  }

  std::string declarations() const {
    constexpr std::size_t indent = 2;
    const std::string handles =
        c::wrapped(fmt::format("static void *{};", fmt::join(variables_, ", *"))).substr(indent);
    return addresses_.empty()
               ? handles
               : handles + c::wrapped(fmt::format("static Address {};", fmt::join(addresses_, ", ")))
                               .substr(indent);
  }

  std::string functions() const {
    std::string parts;
    std::string calls;
    for (std::size_t first = 0; first < statements_.size(); first += most_statements) {
      std::string lines;
      for (const std::string& text :
           std::span(statements_).subspan(first, std::min(most_statements, statements_.size() - first)))
        lines += c::wrapped(text);
      const bool is_all = statements_.size() <= most_statements;
      if (!is_all)
        parts += fmt::format("\nstatic void part{}(void) {{\n{}}}\n", first / most_statements, lines);
      calls += is_all ? lines : fmt::format("  part{}();\n", first / most_statements);
    }
    return fmt::format("{}\nint main(void) {{\n{}  return 0;\n}}\n", parts, calls);
  }

  static std::string name_of_object(std::string_view sort, ObjectId id) {
    return fmt::format("{}{}", sort, static_cast<std::uint64_t>(id));
  }
  // Each gives an operand as C.
  static std::string text_of(std::int64_t number) { return std::to_string(number); }
  static std::string text_of(const op::Text& text) { return c::string_literal(text.text); }
  std::string text_of(const op::Object& object) {
    return object.id == ObjectId{} ? "NULL"
                                   : *variables_.insert(name_of_object(object.sort, object.id)).first;
  }
  std::string text_of(const op::NewObject& made) { return "&" + text_of(op::Object(made)); }
  std::string text_of(const op::Address& given) const { return address(given.recorded); }
  std::string text_of(const op::Struct& given) const { return literal(given.bytes); }

  /// A module's variable is somewhere else in each run.
  std::string address(std::uint64_t recorded) const {
    const auto pointer = state_.addresses().find(recorded);
    const std::string variable = pointer ? name_of_object("variable", pointer->allocation) : "";
    if (addresses_.contains(variable)) return fmt::format("{} + {}", variable, pointer->offset);
    return recorded < 65536 ? std::to_string(recorded) : fmt::format("{:#x}", recorded);
  }

  /// A pointer to a literal with these bytes, in the widest words that fit.
  std::string literal(std::string_view bytes) const {
    const std::size_t width = bytes.size() % 8 == 0 ? 8 : bytes.size() % 4 == 0 ? 4 : 1;
    std::vector<std::string> words;
    for (std::size_t at = 0;
         at < bytes.size() && (at == 0 || bytes.find_first_not_of('\0', at) != bytes.npos); at += width) {
      std::uint64_t value = 0;
      std::memcpy(&value, &bytes[at], width);
      words.push_back(address(value));
    }
    if (words.empty()) return "NULL";
    const char* const type = width == 8 ? "Address" : width == 4 ? "unsigned" : "unsigned char";
    return bytes.size() == width
               ? fmt::format("&({}){{{}}}", type, words[0])
               : fmt::format("({}[{}]){{{}}}", type, bytes.size() / width, fmt::join(words, ", "));
  }

  std::string file(const Value& contents, const std::string& name, bool keep) {
    result_.files[name] = contents;
    return fmt::format("load(\"{}\", {}, {})", name, contents.data_size(), keep ? 1 : 0);
  }

  std::string data(const Value& contents) {
    const auto* const blob = contents.get<Blob>();
    if (!blob) return literal(contents.text());
    const std::string hash = fingerprint(
        {reinterpret_cast<const char*>(blob->chunks.data()), blob->chunks.size() * sizeof(ChunkId)});
    return file(contents, fmt::format("data/{}.bin", hash.substr(0, 16)), false);
  }

  // Each writes one operation of the call.

  void write(const op::Invoke& function, const Call&) {
    std::vector<std::string> operands(function.operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i)
      operands[i] =
          std::visit([this](const auto& operand) { return this->text_of(operand); }, function.operands[i]);
    check(fmt::format("{}({})", function.symbol, fmt::join(operands, ", ")));
  }

  void write(const op::Wait& wait, const Call&) {
    check(wait.stream ? fmt::format("cuStreamSynchronize({})", text_of(*wait.stream)) : "cuCtxSynchronize()");
  }

  void write(const op::LoadModule& load, const Call&) {
    const std::string module = text_of(op::Object(load.module));
    const std::string image =
        load.image.is<Null>()
            ? "NULL"
            : file(load.image, fmt::format("{}.{}", module, file_ending(trace_.store->read(load.image))),
                   true);
    check(fmt::format("cuModuleLoadData(&{}, {})", module, image));
  }

  void write(const op::FindVariable& variable, const Call& call) {
    check(fmt::format("cuModuleGetGlobal_v2(&{}, NULL, {}, {})",
                      *addresses_.insert(name_of_object("variable", call.result.id())).first,
                      text_of(variable.module), c::string_literal(variable.name)));
  }

  void write(const op::BeginGraph&, const Call&) { statement("/* A graph, as its nodes. */"); }

  void write(const op::CannotRun& refusal, const Call&) {
    statement(fmt::format("fputs({}, stderr), exit(125);",
                          c::string_literal("This cannot run: " + refusal.reason + "\n")));
  }

  void write(const op::TryAllocation& allocation, const Call&) {
    check(fmt::format(
        "cuMemCreate(&(Address){{0}}, {}, &(Properties){{.type = PINNED, .location = {{ON_GPU}}}}, 0)",
        allocation.size));
  }

  void write(const op::UnmapPages& run, const Call&) {
    if (run.home != Home::ordinary)
      return check(fmt::format("cuMemUnmap({:#x}, {:#x})", run.address, run.size));
    statement(fmt::format("CHECK(cuMemHostUnregister((void *){0:#x})), munmap((void *){0:#x}, {1:#x});",
                          run.address, run.size));
  }

  void write(const op::MapPages& run, const Call&) {
    statement(run.home == Home::ordinary ? fmt::format("map_host({:#x}, {:#x});", run.address, run.size)
                                         : fmt::format("map_pages({:#x}, {:#x}, {});", run.address, run.size,
                                                       run.home == Home::pinned ? "ON_HOST" : "ON_GPU"));
  }

  /// An attribute as its 32-bit words, without the zeros at the end.
  static std::string attribute_text(const Value& attribute) {
    std::vector<std::uint32_t> words(18);
    attribute.text().copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof words[0]);
    while (words.size() > 1 && words.back() == 0) words.pop_back();
    return fmt::format("{{{{{}}}}}", fmt::join(words, ", "));
  }

  void write(const op::Launch& launch, const Call& call) {
    std::vector<std::string> arguments(launch.arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = literal(launch.arguments[i].text());
    const std::string list =
        arguments.empty() ? "NULL" : fmt::format("(void *[]){{{}}}", fmt::join(arguments, ", "));
    const std::string stream = text_of(launch.stream);
    const bool is_guilty = outcome_.launch == calls_;
    std::optional<PageRun> guard;
    if (const auto pointers = pointer_arguments(state_, call);
        is_guilty && outcome_.guard && pointers.contains(outcome_.guard->argument))
      guard = guard_of(state_, pointers.at(outcome_.guard->argument).allocation);
    std::string comparison;
    if (is_guilty && outcome_.guard)
      for (const TensorMargin& margin : margins_of(state_, call).value_or(std::vector<TensorMargin>()))
        if (margin.argument == outcome_.guard->argument)
          statement(comparison = fmt::format("compare_margin({:#x}, {});", margin.address, margin.size));
    if (guard)
      check(
          fmt::format("cuMemsetD8Async({:#x}, {}, {}, {})", guard->address, guard_byte, guard->size, stream));
    if (is_guilty)
      statement(fmt::format("/* The guilty launch, of {}. */", c::comment_text(state_.kernel_name(call))));
    std::vector<std::string> attributes(launch.attributes.size());
    std::ranges::transform(launch.attributes, attributes.begin(), attribute_text);
    if (attributes.empty())
      check(fmt::format("cuLaunchKernel({}, {}, {}, {}, {}, {}, NULL)", text_of(launch.kernel),
                        fmt::join(launch.grid, ", "), fmt::join(launch.block, ", "), launch.shared_bytes,
                        stream, list));
    else
      check(fmt::format(
          "cuLaunchKernelEx(&(Config){{{{{}}}, {{{}}}, {}, {}, (Attribute[]){{{}}}, {}}}, {}, {}, NULL)",
          fmt::join(launch.grid, ", "), fmt::join(launch.block, ", "), launch.shared_bytes, stream,
          fmt::join(attributes, ", "), attributes.size(), text_of(launch.kernel), list));
    if (guard)
      statement(fmt::format("CHECK(cuCtxSynchronize()), check_guard({:#x}, {}, {});", guard->address,
                            guard->size, guard_byte));
    if (!comparison.empty()) statement(comparison);
    if (is_guilty && outcome_.kind() == OutcomeKind::not_finite) write_finite_check(call);
  }

  /// For a wrong result, whose trace has read back the right values. It compares the first that was wrong.
  void write_value_check(const Readback& read) {
    const Call* const copy = call_numbered(trace_, read.call);
    const HostRange* const source = copy ? pointer_of(*copy, Role::source_pointer) : nullptr;
    const std::uint64_t offset = source ? outcome_.fault_address.value_or(0) - source->address : UINT64_MAX;
    if (!read.kept || offset >= read.range->contents.data_size() || read.call < outcome_.launch) return;
    const std::uint64_t element = outcome_.element.value_or(0);
    const std::uint64_t size =
        std::min<std::uint64_t>(element > 0 ? outcome_.offset.value_or(0) / element : 4, 8);
    std::uint64_t right = 0;
    const std::size_t copied =
        trace_.store->read(read.range->contents).copy(reinterpret_cast<char*>(&right), size, offset);
    statement(fmt::format("expect_value({}, {}, {:#x});", address(source->address + offset), copied, right));
  }

  void write_finite_check(const Call& launch) {
    const auto expect_finite = [&](std::uint64_t number, ElementType type) {
      statement(fmt::format("CHECK(cuCtxSynchronize()), expect_finite({}, {}, {:#x});", address(number),
                            type.size, not_finite_bits(type)));
    };
    for (const Tensor& tensor : tensors_of(launch))
      if (tensor.holds(outcome_.fault_address.value_or(0)))
        return expect_finite(*outcome_.fault_address, element_of(tensor));
    KernelSources sources(*trace_.store);
    for (const KernelArgument& argument : arguments_of(state_, launch, sources))
      if (argument.index == outcome_.argument && argument.memory != ObjectId{})
        expect_finite(argument.address + outcome_.offset.value_or(0), argument.element);
  }

  std::string plain_memory(const HostRange& range) {
    return range.contents.is<Null>() ? fmt::format("room({})", range.extent.packed_size())
                                     : data(range.contents);
  }

  std::string side_of_box(const op::Side& side) {
    const std::string origin = fmt::to_string(fmt::join(side.origin, ", "));
    if (side.array.id != ObjectId{})
      return fmt::format("{{{}, .type = ARRAY, .array = {}}}", origin, text_of(side.array));
    const std::string memory = side.plain ? ".type = HOST, .host = " + plain_memory(*side.plain)
                                          : ".type = UNIFIED, .device = " + text_of(side.address);
    return fmt::format("{{{}{}, .pitch = {}, .height = {}}}", side.origin == Triple{} ? "" : origin + ", ",
                       memory, side.pitch, side.height);
  }

  void write(const op::Copy& copy, const Call&) {
    const auto side = [&](const op::Side& end) {
      return copy.is_box ? side_of_box(end)
             : end.plain ? "(Address)" + plain_memory(*end.plain)
                         : text_of(end.address);
    };
    const std::string to = side(copy.to);
    const std::string from = side(copy.from);
    check(copy.is_box
              ? fmt::format("cuMemcpy3DAsync_v2(&(Box){{{}, {}, {}}}, {})", from, to,
                            fmt::join(copy.size, ", "), text_of(copy.stream))
              : fmt::format("cuMemcpyAsync({}, {}, {}, {})", to, from, copy.size[0], text_of(copy.stream)));
  }

  void write(const op::CreateView& view, const Call&) {
    addresses_.insert("view");
    const std::string resource = view.array.id != ObjectId{}
                                     ? fmt::format("(Address[18]){{0, (Address){}}}", text_of(view.array))
                                     : text_of(view.resource);
    const std::string creation = view.is_surface
                                     ? fmt::format("cuSurfObjectCreate(&view, {})", resource)
                                     : fmt::format("cuTexObjectCreate(&view, {}, {}, {})", resource,
                                                   text_of(view.texture), text_of(view.view));
    statement(fmt::format("do CHECK({}); while (view < {});", creation, view.number));
  }

  void write_step(std::size_t position) {
    if (const auto* write = std::get_if<HostWrite>(trace_.steps[position].get()))
      statement(fmt::format("memcpy((void *){:#x}, {}, {});", write->range->address,
                            data(write->range->contents), write->range->contents.data_size()));
    if (const auto* read = std::get_if<Readback>(trace_.steps[position].get());
        read && outcome_.kind() == OutcomeKind::wrong_result)
      write_value_check(*read);
    const Call* const call = call_at(trace_, position);
    if (!call) return;
    if (outcome_.kind() == OutcomeKind::hang && call->row().trait != Trait::plain)
      statement(fmt::format("alarm({});", exported_timeout));
    if (const HostRange* made = allocation_of(*call); made && row_of(*call) != Row::ModuleGetGlobal)
      statement(fmt::format("/* {}: {} bytes at {:#x} */", call->row().name, call->find(Role::size).number(),
                            made->address));
    for (const Operation& operation : lowering_.lower(*call, outcome_.failed() && outcome_.call == calls_))
      std::visit([&](const auto& one) { this->write(one, *call); }, operation);
    state_.apply(position, *call);
    ++calls_;
  }

  const Trace& trace_;
  const Outcome& outcome_;
  State state_;
  Lowering lowering_{reservations_of(trace_)};
  std::uint64_t calls_ = 0;
  std::vector<std::string> statements_;
  std::set<std::string> variables_;  ///< handles
  std::set<std::string> addresses_;
  Reproducer result_;
};

}  // namespace

const ExportBackend& exporter() {
  // Only the toolkit brings the libcuda.so that -lcuda asks for, so a trial links the driver's own file.
  static constexpr ExportBackend backend{
      .write = [](const Trace& trace, ExportChoices) { return ProgramWriter(trace).program(); },
      .needs = "NVIDIA's driver",
      .library_flag = "",
      .write_python = cupy_program,
      .watch_for_script = script_watcher,
      .script_runner = script_runner};
  return backend;
}

}  // namespace clrepro::cuda

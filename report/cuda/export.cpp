// Writes a CUDA trace as a C program that needs only NVIDIA's driver.
#include "report/export.h"

#include <fmt/format.h>

#include <cstring>

#include "format/cuda/image.h"
#include "format/text.h"
#include "model/cuda/isolation.h"
#include "model/cuda/pages.h"
#include "model/draft.h"
#include "model/kernel_arguments.h"
#include "report/cuda/support.h"
#include "report/literals.h"

namespace clrepro::cuda {
namespace {

/// A compiler takes long over one function of many thousands of lines.
constexpr std::size_t most_statements = 500;

class ProgramWriter {
 public:
  explicit ProgramWriter(const Trace& trace)
      : trace_(trace), outcome_(trace.metadata.outcome), state_(trace.metadata) {}

  Reproducer write() {
    Reservations reservations;
    for_each_call(trace_, [&](std::size_t, const Call& call) { reservations.see(call); });
    statement("CHECK(cuInit(0));");
    for (const PageRun& range : reservations.ranges())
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
  std::string object(std::string_view sort, const Value& value) {
    return value.id() == ObjectId{} ? "NULL" : *variables_.insert(name_of_object(sort, value.id())).first;
  }
  std::string stream(const Call& call) { return object("stream", call.find(Role::queue)); }
  /// It is made at its first use, as in a replay.
  std::string event(const Value& value) {
    if (!variables_.contains(name_of_object("event", value.id())))
      check(fmt::format("cuEventCreate(&{}, 2)", object("event", value)));
    return object("event", value);
  }

  /// A module's variable is somewhere else in each run.
  std::string address(std::uint64_t recorded) const {
    const auto pointer = state_.addresses().find(recorded);
    const std::string variable = pointer ? name_of_object("variable", pointer->allocation) : "";
    if (addresses_.contains(variable)) return fmt::format("{} + {}", variable, pointer->offset);
    return recorded < 65536 ? std::to_string(recorded) : fmt::format("{:#x}", recorded);
  }
  std::string address(const Value& pointer) const {
    return address(pointer.is<Host>()      ? (*pointer.get<Host>())->address
                   : pointer.is<Invalid>() ? pointer.get<Invalid>()->address
                                           : 0);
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

  void write_pages(const Call& call) {
    const Pages::Change change = pages_.see(call);
    if (change.waits) check("cuCtxSynchronize()");
    for (const PageRun& run : change.unmap)
      if (run.home == Home::ordinary)
        statement(fmt::format("CHECK(cuMemHostUnregister((void *){0:#x})), munmap((void *){0:#x}, {1:#x});",
                              run.address, run.size));
      else
        check(fmt::format("cuMemUnmap({:#x}, {:#x})", run.address, run.size));
    if (const HostRange* made = allocation_of(call))
      statement(fmt::format("/* {}: {} bytes at {:#x} */", call.row().name, call.find(Role::size).number(),
                            made->address));
    for (const PageRun& run : change.map)
      statement(run.home == Home::ordinary ? fmt::format("map_host({:#x}, {:#x});", run.address, run.size)
                                           : fmt::format("map_pages({:#x}, {:#x}, {});", run.address,
                                                         run.size, run.home == Home::pinned ? 3 : 1));
  }

  void write_launch(const Call& call) {
    std::vector<std::string> arguments;
    for (const Value& argument : call.find(Role::arguments).items())
      arguments.push_back(literal(argument.text()));
    const std::string list =
        arguments.empty() ? "NULL" : fmt::format("(void *[]){{{}}}", fmt::join(arguments, ", "));
    const bool is_guilty = outcome_.launch == calls_;
    std::optional<PageRun> guard;
    if (const auto pointers = pointer_arguments(state_, call);
        is_guilty && outcome_.guard && pointers.contains(outcome_.guard->argument))
      guard = guard_of(state_, pointers.at(outcome_.guard->argument).allocation);
    if (guard)
      check(fmt::format("cuMemsetD8Async({:#x}, {}, {}, {})", guard->address, guard_byte, guard->size,
                        stream(call)));
    if (is_guilty)
      statement(fmt::format("/* The guilty launch, of {}. */", c::comment_text(state_.kernel_name(call))));
    const std::string kernel = object("kernel", call.find(Role::kernel));
    const Triple grid = triple_of(call.find(Role::grid));
    const Triple block = triple_of(call.find(Role::local_size));
    const std::uint64_t shared = call.find(Role::size).number();
    std::vector<std::string> attributes;
    for (const Value& attribute : call.find(Role::properties).items()) {
      std::array<std::uint32_t, 5> words{};
      attribute.text().copy(reinterpret_cast<char*>(words.data()), sizeof words);
      attributes.push_back(fmt::format("{{{{{}}}}}", fmt::join(words, ", ")));
    }
    if (attributes.empty())
      check(fmt::format("cuLaunchKernel({}, {}, {}, {}, {}, {}, NULL)", kernel, fmt::join(grid, ", "),
                        fmt::join(block, ", "), shared, stream(call), list));
    else
      check(fmt::format(
          "cuLaunchKernelEx(&(Config){{{{{}}}, {{{}}}, {}, {}, (Attribute[]){{{}}}, {}}}, {}, {}, NULL)",
          fmt::join(grid, ", "), fmt::join(block, ", "), shared, stream(call), fmt::join(attributes, ", "),
          attributes.size(), kernel, list));
    if (guard)
      statement(fmt::format("CHECK(cuCtxSynchronize()), check_guard({:#x}, {}, {});", guard->address,
                            guard->size, guard_byte));
    if (is_guilty && outcome_.kind() == OutcomeKind::not_finite) write_finite_check(call);
  }

  void write_finite_check(const Call& launch) {
    KernelSources sources(*trace_.store);
    for (const KernelArgument& argument : arguments_of(state_, launch, sources))
      if (argument.index == outcome_.argument && argument.memory != ObjectId{})
        statement(fmt::format(
            "CHECK(cuCtxSynchronize()), expect_finite({}, {});",
            address(state_.memory(argument.memory)->address + argument.offset + outcome_.offset.value_or(0)),
            argument.element.size));
  }

  /// Empty unless it is plain memory.
  std::string plain_memory(const HostRange* range) {
    if (!range || range->block != plain_host) return "";
    return range->contents.is<Null>() ? fmt::format("room({})", range->extent.packed_size())
                                      : data(range->contents);
  }

  std::string side_of_box(const Call& call, Role pointer, Role array, Role origin) {
    const Triple size = triple_of(call.find(Role::region));
    const HostRange* const range = pointer_of(call, pointer);
    if (call.find(array).is<Handle>())
      return fmt::format("{{{}, .type = 3, .array = {}}}", fmt::join(triple_of(call.find(origin)), ", "),
                         object("array", call.find(array)));
    if (const std::string plain = plain_memory(range); !plain.empty())
      return fmt::format("{{.type = 1, .host = {}, .pitch = {}, .height = {}}}", plain, size[0], size[1]);
    const auto [pitch, height] = pitches_of(range ? range->extent : Extent());
    return fmt::format("{{.type = 4, .device = {}, .pitch = {}, .height = {}}}", address(call.find(pointer)),
                       pitch, height);
  }

  void write_copy(const Call& call) {
    const auto side = [&](Role role) {
      const std::string plain = plain_memory(pointer_of(call, role));
      return plain.empty() ? address(call.find(role)) : "(Address)" + plain;
    };
    if (call.row().has(Role::region)) {
      const std::string from =
          side_of_box(call, Role::source_pointer, Role::source_memory, Role::source_origin);
      const std::string to =
          side_of_box(call, Role::destination_pointer, Role::destination_memory, Role::destination_origin);
      check(fmt::format("cuMemcpy3DAsync_v2(&(Box){{{}, {}, {}}}, {})", from, to,
                        fmt::join(triple_of(call.find(Role::region)), ", "), stream(call)));
    } else {
      const std::string to = side(Role::destination_pointer);
      check(fmt::format("cuMemcpyAsync({}, {}, {}, {})", to, side(Role::source_pointer),
                        call.find(Role::size).number(), stream(call)));
    }
    if (!call.row().has(Role::queue) || call.find(Role::destination_pointer).id() == plain_host)
      check(fmt::format("cuStreamSynchronize({})", stream(call)));
  }

  void write_fill(const Call& call) {
    const unsigned element = element_size(row_of(call));
    const HostRange* const range = pointer_of(call, Role::destination_pointer);
    const Extent extent = range ? range->extent : Extent::linear(element);
    const std::string place = address(call.find(Role::destination_pointer));
    const std::uint64_t value = call.find(Role::value).number();
    if (extent.rows == 1)
      check(fmt::format("cuMemsetD{}Async({}, {}, {}, {})", 8 * element, place, value, extent.width / element,
                        stream(call)));
    else
      check(fmt::format("cuMemsetD2D{}Async({}, {}, {}, {}, {}, {})", 8 * element, place, extent.row_pitch,
                        value, extent.width / element, extent.rows, stream(call)));
  }

  /// Kernels hold the object's number, so those below it are used up.
  void write_view(const Call& call) {
    addresses_.insert("view");
    const std::string resource =
        call.find(Role::memory).is<Handle>()
            ? fmt::format("(Address[18]){{0, (Address){}}}", object("array", call.find(Role::memory)))
            : literal(call.find(Role::value).text());
    const std::string creation = row_of(call) == Row::SurfObjectCreate
                                     ? fmt::format("cuSurfObjectCreate(&view, {})", resource)
                                     : fmt::format("cuTexObjectCreate(&view, {}, {}, {})", resource,
                                                   literal(call.find(Role::properties).text()),
                                                   literal(call.find(Role::flags).text()));
    statement(fmt::format("do CHECK({}); while (view < {});", creation, call.find(Role::index).number()));
  }

  std::uint64_t number_of_view(const Call& destruction) const {
    const Call* const maker = maker_of(trace_, state_, destruction.find(Role::memory).id());
    return maker ? maker->find(Role::index).number() : 0;
  }

  void write_call(const Call& call) {
    const auto number = [&](Role role) { return call.find(role).number(); };
    const auto as_int = [&](Role role) { return static_cast<std::int32_t>(number(role)); };
    const std::string name = c::string_literal(call.find(Role::name).text());
    switch (row_of(call)) {
      case Row::CtxSetLimit:
        return check(fmt::format("cuCtxSetLimit({}, {})", as_int(Role::index), number(Role::value)));
      case Row::ModuleLoadData: {
        const auto images = call.find(Role::binary).items();
        const std::string module = object("module", call.failed() ? Handle{plain_host} : call.result);
        const std::string image =
            images.empty()
                ? "NULL"
                : file(images[0], fmt::format("{}.{}", module, file_ending(trace_.store->read(images[0]))),
                       true);
        return check(fmt::format("cuModuleLoadData(&{}, {})", module, image));
      }
      case Row::ModuleGetFunction:
        return check(fmt::format("cuModuleGetFunction(&{}, {}, {})", object("kernel", call.result),
                                 object("module", call.find(Role::program)), name));
      case Row::ModuleGetGlobal:
        return check(fmt::format("cuModuleGetGlobal_v2(&{}, NULL, {}, {})",
                                 *addresses_.insert(name_of_object("variable", call.result.id())).first,
                                 object("module", call.find(Role::program)), name));
      case Row::FuncSetAttribute:
        return check(fmt::format("cuFuncSetAttribute({}, {}, {})", object("kernel", call.find(Role::kernel)),
                                 as_int(Role::index), as_int(Role::value)));
      case Row::GraphLaunch:
        return statement("/* A graph, as its nodes. */");
      case Row::Array3DCreate:
        return check(fmt::format("cuArray3DCreate_v2(&{}, {})",
                                 object("array", call.failed() ? Handle{plain_host} : call.result),
                                 literal(call.find(Role::image_format).text())));
      case Row::ArrayDestroy:
        return check(fmt::format("cuArrayDestroy({})", object("array", call.find(Role::memory))));
      case Row::TexObjectCreate:
      case Row::SurfObjectCreate:
        return write_view(call);
      case Row::TexObjectDestroy:
      case Row::SurfObjectDestroy:
        return check(fmt::format("{}({})", call.row().name, number_of_view(call)));
      case Row::StreamCreate:
        return check(fmt::format("cuStreamCreateWithPriority(&{}, {}, {})",
                                 object("stream", call.failed() ? Handle{plain_host} : call.result),
                                 as_int(Role::flags), as_int(Role::value)));
      case Row::StreamDestroy:
        return check(fmt::format("cuStreamDestroy_v2({})", stream(call)));
      case Row::StreamWaitEvent:
        return check(
            fmt::format("cuStreamWaitEvent({}, {}, 0)", stream(call), event(call.find(Role::subject_event))));
      case Row::EventCreate:
        return;
      case Row::EventDestroy:
        return check(fmt::format("cuEventDestroy_v2({})", event(call.find(Role::subject_event))));
      case Row::EventRecord:
      case Row::LaunchHostFunc:
        return check(fmt::format("cuEventRecord({}, {})",
                                 event(call.result.is<Null>() ? call.find(Role::subject_event) : call.result),
                                 stream(call)));
      default:
        break;
    }
    if (call.row().trait == Trait::wait)
      return check(call.row().has(Role::subject_event)
                       ? fmt::format("cuEventSynchronize({})", event(call.find(Role::subject_event)))
                   : call.row().has(Role::queue) ? fmt::format("cuStreamSynchronize({})", stream(call))
                                                 : "cuCtxSynchronize()");
    if (call.meaning() == Meaning::launch) return write_launch(call);
    if (call.meaning() == Meaning::copy) return write_copy(call);
    if (call.meaning() == Meaning::fill) return write_fill(call);
    if (call.meaning() != Meaning::allocate || allocation_of(call)) return write_pages(call);
    check(fmt::format("cuMemCreate(&(Address){{0}}, {}, (int[8]){{1, 0, 1}}, 0)",
                      (number(Role::size) + device_page - 1) / device_page * device_page));
  }

  void write_step(std::size_t position) {
    if (const auto* write = std::get_if<HostWrite>(trace_.steps[position].get()))
      statement(fmt::format("memcpy((void *){:#x}, {}, {});", write->range->address,
                            data(write->range->contents), write->range->contents.data_size()));
    const Call* const call = call_at(trace_, position);
    if (!call) return;
    if (outcome_.kind() == OutcomeKind::hang && call->row().trait != Trait::plain)
      statement(fmt::format("alarm({});", exported_timeout));
    if (is_sticky(call->status.value_or(0)))
      check("cuCtxSynchronize()");
    else if ((!call->failed() || (outcome_.failed() && outcome_.call == calls_)) && !lacks_memory(*call))
      write_call(*call);
    state_.apply(position, *call);
    ++calls_;
  }

  const Trace& trace_;
  const Outcome& outcome_;
  State state_;
  Pages pages_;
  std::uint64_t calls_ = 0;
  std::vector<std::string> statements_;
  std::set<std::string> variables_;  ///< handles
  std::set<std::string> addresses_;
  Reproducer result_;
};

}  // namespace

Reproducer export_c(const Trace& trace) { return ProgramWriter(trace).write(); }

}  // namespace clrepro::cuda

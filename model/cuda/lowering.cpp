#include "model/cuda/lowering.h"

#include <fmt/core.h>

namespace clrepro::cuda {
namespace {

op::Object stream_of(const Call& call) { return {"stream", call.find(Role::queue).id()}; }
op::Struct struct_in(const Call& call, Role role) { return {std::string(call.find(role).text())}; }

op::Address address_in(const Value& pointer) {
  if (const auto* host = pointer.get<Host>()) return {(*host)->address};
  return {pointer.is<Invalid>() ? pointer.get<Invalid>()->address : 0};
}

op::Side side_of(const Call& call, Role pointer, Role array, Role origin) {
  const Triple size = triple_of(call.find(Role::region));
  op::Side side{{"array", call.find(array).id()},
                triple_of(call.find(origin)),
                nullptr,
                address_in(call.find(pointer)),
                size[0],
                size[1]};
  const HostRange* const range = pointer_of(call, pointer);
  if (range && range->block == plain_host) {
    side.plain = range;
  } else if (range) {
    const Extent& extent = range->extent;
    side.pitch =
        std::max({extent.rows > 1 ? extent.row_pitch : extent.slice_pitch, extent.width, std::uint64_t{1}});
    side.height = std::max(extent.slice_pitch / side.pitch, extent.rows);
  }
  return side;
}

op::Copy copy_of(const Call& call) {
  const bool is_box = call.row().has(Role::region);
  return {side_of(call, Role::destination_pointer, Role::destination_memory, Role::destination_origin),
          side_of(call, Role::source_pointer, Role::source_memory, Role::source_origin),
          is_box ? triple_of(call.find(Role::region)) : Triple{call.find(Role::size).number(), 1, 1}, is_box,
          stream_of(call)};
}

}  // namespace

void Lowering::invoke(std::string symbol, std::vector<op::Operand> operands, ObjectId destroyed) {
  operations_.emplace_back(op::Invoke{std::move(symbol), std::move(operands), destroyed});
}

op::Object Lowering::event(ObjectId id) {
  constexpr std::int64_t without_timing = 2;
  if (events_.insert(id).second) invoke("cuEventCreate", {op::NewObject{{"event", id}}, without_timing});
  return {"event", id};
}

void Lowering::lower_fill(const Call& call) {
  const Row row = row_of(call);
  const std::uint64_t element = row == Row::MemsetD8Async ? 1 : row == Row::MemsetD16Async ? 2 : 4;
  const HostRange* const range = pointer_of(call, Role::destination_pointer);
  const Extent extent = range ? range->extent : Extent::linear(element);
  const op::Address address = address_in(call.find(Role::destination_pointer));
  const auto number = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  const std::int64_t value = number(call.find(Role::value).number());
  if (extent.rows == 1)
    return invoke(fmt::format("cuMemsetD{}Async", 8 * element),
                  {address, value, number(extent.width / element), stream_of(call)});
  invoke(fmt::format("cuMemsetD2D{}Async", 8 * element),
         {address, number(extent.row_pitch), value, number(extent.width / element), number(extent.rows),
          stream_of(call)});
}

void Lowering::lower_pages(const Call& call) {
  if (call.meaning() == Meaning::allocate && !allocation_of(call)) {
    const std::uint64_t pages = (call.find(Role::size).number() + device_page - 1) / device_page;
    operations_.emplace_back(op::TryAllocation{pages * device_page});
    return;
  }
  const Pages::Change change = pages_.see(call);
  if (change.waits) operations_.emplace_back(op::Wait{});
  for (const PageRun& run : change.unmap) operations_.emplace_back(op::UnmapPages{run});
  for (const PageRun& run : change.map) operations_.emplace_back(op::MapPages{run});
}

// The trace does not hold the capture, but the call's status says that there was one.
void Lowering::lower_in_capture(const Call& call) {
  constexpr std::int64_t global_mode = 0;
  op::Object captured = stream_of(call);
  if (captured.id == ObjectId{}) {
    captured.id = plain_host;
    invoke("cuStreamCreateWithPriority", {op::NewObject{captured}, 0, 0});
  }
  invoke("cuStreamBeginCapture_v2", {captured, global_mode});
  if (call.meaning() != Meaning::allocate) return lower_row(call);
  invoke("cuMemAlloc_v2",
         {op::NewObject{{"memory", ObjectId{2}}}, static_cast<std::int64_t>(call.find(Role::size).number())});
}

void Lowering::lower_row(const Call& call) {
  const auto add = [&](Operation operation) { operations_.push_back(std::move(operation)); };
  const auto number = [&](Role role) { return static_cast<std::int64_t>(call.find(role).number()); };
  const auto as_int = [&](Role role) -> std::int64_t { return static_cast<std::int32_t>(number(role)); };
  const auto object = [&](std::string_view sort, Role role) {
    return op::Object{sort, call.find(role).id()};
  };
  // A call that failed has made nothing, but the driver needs a place for the result.
  const auto made = [&](std::string_view sort) {
    return op::NewObject{{sort, call.failed() ? plain_host : call.result.id()}};
  };
  const std::string name(call.find(Role::name).text());
  const ObjectId subject = call.find(Role::subject_event).id();
  const ObjectId memory = call.find(Role::memory).id();
  switch (row_of(call)) {
    case Row::CtxSetLimit:
      return invoke("cuCtxSetLimit", {as_int(Role::index), number(Role::value)});
    case Row::CtxSynchronize:
      return add(op::Wait{});
    case Row::ModuleLoadData: {
      const auto images = call.find(Role::binary).items();
      return add(op::LoadModule{made("module"), images.empty() ? Value() : images.front()});
    }
    case Row::ModuleGetFunction:
    case Row::ModuleGetFunction_of_library:
      if (waits_for_other_ranks(name)) collective_kernels_.insert(call.result.id());
      return invoke("cuModuleGetFunction", {made("kernel"), object("module", Role::program), op::Text{name}});
    case Row::ModuleGetGlobal:
      return add(op::FindVariable{object("module", Role::program), name});
    case Row::FuncSetAttribute:
      return invoke("cuFuncSetAttribute",
                    {object("kernel", Role::kernel), as_int(Role::index), as_int(Role::value)});
    case Row::LaunchKernel:
    case Row::LaunchKernelEx:
    case Row::LaunchKernel_on_tensors:
    case Row::LaunchKernelEx_on_tensors:
      if (collective_kernels_.contains(call.find(Role::kernel).id()))
        return add(
            op::CannotRun{"it launches a kernel of NCCL, which would wait for ever for the other ranks"});
      return add(op::Launch{object("kernel", Role::kernel), triple_of(call.find(Role::grid)),
                            triple_of(call.find(Role::local_size)), call.find(Role::size).number(),
                            stream_of(call), call.find(Role::arguments).items(),
                            call.find(Role::properties).items()});
    case Row::GraphLaunch:
      return add(op::BeginGraph{});
    case Row::StreamEndCapture:
    case Row::GraphInstantiate:
    case Row::TensorMapEncodeTiled:
    case Row::TensorMapEncodeIm2col:
    case Row::LinkAddData:
    case Row::LinkComplete:
      return add(op::CannotRun{
          fmt::format("the trace has the status of {}, but not its arguments", call.row().name)});
    case Row::ncclCall:
      return;
    case Row::Array3DCreate:
      return invoke("cuArray3DCreate_v2", {made("array"), struct_in(call, Role::image_format)});
    case Row::ArrayDestroy:
      return invoke("cuArrayDestroy", {object("array", Role::memory)}, memory);
    case Row::TexObjectCreate:
    case Row::SurfObjectCreate:
      view_numbers_[call.result.id()] = number(Role::index);
      return add(op::CreateView{row_of(call) == Row::SurfObjectCreate, call.find(Role::index).number(),
                                object("array", Role::memory), struct_in(call, Role::value),
                                struct_in(call, Role::properties), struct_in(call, Role::flags)});
    case Row::TexObjectDestroy:
    case Row::SurfObjectDestroy:
      return invoke(std::string(call.row().name), {view_numbers_[memory]});
    case Row::StreamCreate:
      return invoke("cuStreamCreateWithPriority", {made("stream"), as_int(Role::flags), as_int(Role::value)});
    case Row::StreamDestroy:
      return invoke("cuStreamDestroy_v2", {stream_of(call)}, stream_of(call).id);
    case Row::StreamSynchronize:
    case Row::StreamQuery:
      return add(op::Wait{stream_of(call)});
    case Row::StreamWaitEvent:
      return invoke("cuStreamWaitEvent", {stream_of(call), event(subject), 0});
    case Row::EventCreate:
      return;
    case Row::EventDestroy:
      if (events_.erase(subject) != 0)
        invoke("cuEventDestroy_v2", {object("event", Role::subject_event)}, subject);
      return;
    case Row::EventRecord:
      return invoke("cuEventRecord", {event(subject), stream_of(call)});
    case Row::LaunchHostFunc:
      return invoke("cuEventRecord", {event(call.result.id()), stream_of(call)});
    case Row::EventSynchronize:
    case Row::EventQuery:
      return invoke("cuEventSynchronize", {event(subject)});
    default:
      break;
  }
  if (call.meaning() == Meaning::fill) return lower_fill(call);
  if (call.meaning() != Meaning::copy) return lower_pages(call);
  add(copy_of(call));
  if (!call.row().has(Role::queue) || call.find(Role::destination_pointer).id() == plain_host)
    add(op::Wait{stream_of(call)});
}

std::vector<Operation> Lowering::lower(const Call& call, bool is_marked) {
  // Such a transfer used memory that the trace does not have, as its gap says.
  const bool lacks_memory = call.status == 0 &&
                            (call.meaning() == Meaning::copy || call.meaning() == Meaning::fill) &&
                            std::ranges::any_of(call.args, &Value::is<Invalid>);
  // A call with a sticky status has only reported that a kernel had died.
  if (is_sticky(call.status.value_or(0))) return {op::Wait{}};
  if (is_marked && call.status == forbidden_in_capture)
    lower_in_capture(call);
  else if ((!call.failed() || is_marked) && !lacks_memory)
    lower_row(call);
  return std::exchange(operations_, {});
}

}  // namespace clrepro::cuda

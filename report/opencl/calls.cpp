#include "report/opencl/calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/opencl/opencl.h"
#include "format/text.h"
#include "model/ordering.h"
#include "report/opencl/literals.h"

namespace clrepro::c {
namespace {

constexpr std::uint64_t largest_cleared = std::uint64_t{1} << 30;
constexpr std::uint64_t host_pointer_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// The version whose macro keeps the headers from warning of this function.
std::string_view deprecated_after(FunctionId function) {
  const auto among = [&](std::initializer_list<FunctionId> functions) {
    return std::ranges::count(functions, function) != 0;
  };
  if (among({FunctionId::clCreateCommandQueue, FunctionId::clCreateSampler, FunctionId::clEnqueueTask}))
    return "1_2";
  if (among({FunctionId::clCreateImage2D, FunctionId::clCreateImage3D, FunctionId::clEnqueueMarker,
             FunctionId::clEnqueueBarrier, FunctionId::clEnqueueWaitForEvents, FunctionId::clUnloadCompiler,
             FunctionId::clGetExtensionFunctionAddress}))
    return "1_1";
  return function == FunctionId::clSetCommandQueueProperty     ? "1_0"
         : function == FunctionId::clSetProgramReleaseCallback ? "2_2"
                                                               : "";
}

/// `each` for the parameters of the prototype, or of the one before cl_khr_command_buffer 0.9.5.
template <class Each>
std::string parameters(const Function& row, bool early, Each each) {
  std::string text;
  for (std::size_t i = 0; i < row.arity; ++i)
    if (!early || !row.params[i].late_addition) text += (text.empty() ? "" : ", ") + std::string(each(i));
  return text;
}

/// Extension headers differ by their age, so the program declares these functions itself.
std::string pointer_declaration(const Function& row, bool early) {
  const std::string types = parameters(row, early, [&](std::size_t i) -> std::string_view {
    const Param& param = row.params[i];
    if (param.kind == Kind::number)
      return param.width == 4 ? "cl_uint" : param.names == Names::none ? "size_t" : "cl_ulong";
    const bool written =
        param.kind == Kind::makes || param.kind == Kind::status_out || param.kind == Kind::out;
    return written || param.kind == Kind::handle ? "void *" : "const void *";
  });
  return fmt::format("static {}(CL_API_CALL *{}{})({});",
                     row.returns == Returns::status ? "cl_int " : "void *", row.name, early ? "_early" : "",
                     types);
}

bool changed_prototype(const Function& row) { return std::ranges::any_of(row.params, &Param::late_addition); }

bool has_invalid_argument(const Call& call) {
  bool found = false;
  for (std::size_t i = 0; i < call.args.size(); ++i) {
    for_each_value(call.args[i], [&](const Value& value) { found |= value.is<Invalid>(); });
    found |=
        call.row().params[i].kind == Kind::handle && call.args[i].is<Null>() && call.row().extension.empty();
  }
  return found;
}

}  // namespace

void Calls::look_up(const Function& row) {
  if (!looked_up_.insert(row.id).second) return;
  unit_.support.insert(Support::look_up);
  const std::string platform = unit_.main_platform();
  for (const bool early : {false, true}) {
    if (early && !changed_prototype(row)) break;
    unit_.globals += wrapped(pointer_declaration(row, early)).substr(2);
    unit_.prologue.add(
        fmt::format("look_up(&{0}{1}, {2}, \"{0}\");", row.name, early ? "_early" : "", platform));
  }
}

void Calls::adapt_buffer(Draft& draft) {
  const Call& call = draft.call;
  const ObjectId buffer = call.result.id();
  const std::uint64_t flags = call.arg("flags").number();
  const std::uint64_t size = call.arg("size").number();
  if (survey_.guarded.contains(buffer)) {
    const auto& hit = unit_.trace.metadata.outcome.guard;
    const std::uint64_t reach = std::min<std::uint64_t>(hit ? std::abs(hit->offset / 65536) : 0, 1023);
    unit_.defines.insert(fmt::format("#define GUARD {}", (reach + 1) * 65536));
    unit_.support.insert(Support::guards);
    draft = Draft(make_call(FunctionId::clCreateBuffer,
                            {{"context", call.arg("context")},
                             {"flags", Number{flags & ~host_pointer_flags}},
                             {"size", Number{size}},
                             {"host_ptr", call.arg("host_ptr")}},
                            buffer));
    draft.call.index = ~std::uint64_t{0};
    wholes_[buffer] = unit_.declare("cl_mem ", "whole");
    draft.callee = "create_guarded";
    draft.arg("context") =
        fmt::format("&{}, {}", wholes_[buffer], unit_.name(draft.call.arg("context").id()));
  } else if (survey_.read_unwritten.contains(buffer) && size <= largest_cleared && call.status == 0 &&
             (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) == 0) {
    draft.arg("flags") = constant_name(Names::memory_flags, flags | CL_MEM_COPY_HOST_PTR);
    draft.arg("host_ptr") = fmt::format("calloc(1, {})", size);
  }
}

void Calls::adapt(Draft& draft) {
  programs_.adapt(draft);
  const Call& call = draft.call;
  if (call.function == FunctionId::clCreateBuffer ||
      call.function == FunctionId::clCreateBufferWithProperties) {
    adapt_buffer(draft);
  } else if (call.function == FunctionId::clCreateSubBuffer && wholes_.contains(call.arg("buffer").id()) &&
             !call.failed()) {
    const auto region = call.arg("buffer_create_info").items();
    draft.arg("buffer") = wholes_[call.arg("buffer").id()];
    if (region.size() == 2)
      draft.arg("buffer_create_info") =
          fmt::format("&(cl_buffer_region){{GUARD + {}, {}}}", region[0].number(), region[1].number());
  } else if (call.function == FunctionId::clCreateContextFromType && call.status == 0) {
    // The context must hold the device that was found, whatever its type and platform.
    draft.arg("device_type") = "CL_DEVICE_TYPE_ALL";
    if (call.arg("properties").items().empty())
      draft.arg("properties") =
          fmt::format("(cl_context_properties[]){{CL_CONTEXT_PLATFORM, (cl_context_properties){}, 0}}",
                      unit_.main_platform());
  } else if (call.function == FunctionId::clSetKernelArg) {
    const Value& value = call.arg("arg_value");
    const std::uint64_t size = call.arg("arg_size").number();
    if (value.is<Handle>() && size == 8 && unit_.name(value.id()) != "NULL")
      draft.arg("arg_size") = "sizeof " + unit_.name(value.id());
    if (value.text().size() == 4 && size == 4)
      draft.arg("arg_size") = fmt::format("sizeof({})", Words(value.text()).type);
  } else if (call.function == FunctionId::clEnqueueNativeKernel && call.arg("args").data_size() > 0) {
    draft.arg("args") = unit_.declare("void *", "arguments");
    unit_.add(fmt::format("{} = {};", draft.arg("args"), memory_.bytes(call.arg("args"))));
  }
}

std::string Calls::expression(const Draft& draft) {
  const Function& row = draft.call.row();
  const auto invocation = [&](bool early) {
    return fmt::format("{}{}({})", draft.callee.empty() ? row.name : draft.callee, early ? "_early" : "",
                       parameters(row, early, [&](std::size_t i) { return draft.args[i]; }));
  };
  if (const std::string_view version = deprecated_after(row.id); !version.empty())
    unit_.defines.insert(fmt::format("#define CL_USE_DEPRECATED_OPENCL_{}_APIS", version));
  if (!row.extension.empty()) look_up(row);
  if (!changed_prototype(row)) return invocation(false);
  unit_.support.insert(Support::early_command_buffers);
  return fmt::format("has_early_commands({}) ? {} : {}", unit_.main_device(), invocation(true),
                     invocation(false));
}

bool Calls::is_marked(const Call& call) const {
  const Outcome& outcome = unit_.trace.metadata.outcome;
  return outcome.failed() && outcome.call == call.index;
}

bool Calls::is_checked(const Call& call) const {
  const OutcomeKind kind = unit_.trace.metadata.outcome.kind();
  if (is_marked(call) && (kind == OutcomeKind::api_error || kind == OutcomeKind::build_error)) return true;
  // Answers have other sizes on other devices, and a mended driver refuses an invalid argument.
  return !call.failed() && call.row().trait != Trait::query && (call.status || !has_invalid_argument(call));
}

std::string Calls::stem_of(const Call& call) const {
  const Function& row = call.row();
  switch (row.made) {
    case ObjectType::kernel:
      return kernel_stem(call.arg("kernel_name").text());
    case ObjectType::mapping:
      return "mapped";
    case ObjectType::shared_memory:
      return "shared";
    case ObjectType::event:
      return "user_event";
    case ObjectType::memory:
      return row.find("image_format") ? "image"
             : row.find("buffer")     ? "sub_buffer"
             : row.find("size")       ? "buffer"
                                      : "packets";
    default:
      return std::string(name_of(row.made));
  }
}

std::string Calls::remark_on(const Call& call) const {
  const Outcome& outcome = unit_.trace.metadata.outcome;
  if (call.failed())
    return fmt::format("{} {}", is_checked(call) ? "The failure:" : "The application lived with",
                       status_name(*call.status));
  if (outcome.launch == call.index && outcome.failed()) return "The guilty launch";
  if (!is_marked(call) || outcome.site == Site::application) return "";
  if (outcome.kind() == OutcomeKind::hang) return "Never returns";
  if (outcome.kind() != OutcomeKind::crash) return "";
  return outcome.site == Site::driver_thread ? "A driver thread crashes by now" : "Crashes";
}

void Calls::write(Draft draft) {
  const bool lists_devices = draft.call.function == FunctionId::clGetPlatformIDs ||
                             draft.call.function == FunctionId::clGetDeviceIDs;
  if (lists_devices && draft.call.status && !is_marked(draft.call)) return;
  adapt(draft);
  const Call& call = draft.call;
  const Function& row = call.row();
  const bool checked = is_checked(call);
  const auto status_out = row.find(Kind::status_out);
  if (status_out && checked) draft.call.args[*status_out] = Out{};
  arguments.complete(draft);
  std::string statement = expression(draft);
  const bool timed = unit_.support.contains(Support::timeout);
  if (timed && row.trait == Trait::build) unit_.add("alarm(15 * TIMEOUT);");

  std::string check;
  const bool logs = is_marked(call) && unit_.trace.metadata.outcome.kind() == OutcomeKind::build_error &&
                    row.find("program");
  const bool may_be_cancelled =
      survey_.fails_an_event && (row.is_command() || row.trait == Trait::wait) && !is_marked(call);
  if (row.returns == Returns::object) {
    const ObjectId made = call.result.id();
    statement = unit_.define(made, row.made, stem_of(call)) + statement;
    if (checked && status_out && draft.args[*status_out] == "&status") check = "status";
    if (checked && !status_out && unit_.knows(made))
      check = unit_.name(made) + " ? CL_SUCCESS : CL_OUT_OF_RESOURCES";
  } else if (checked && row.returns == Returns::status) {
    statement = logs || may_be_cancelled ? "status = " + statement : "CHECK(" + statement + ")";
    if (logs || may_be_cancelled) check = "status";
    unit_.body->uses_status |= !check.empty();
  }
  if (!check.empty())
    check = fmt::format(
        "{}CHECK({});",
        may_be_cancelled ? "if (status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) " : "", check);
  if (logs) {
    unit_.support.insert(Support::check_build);
    check = fmt::format("if (status != CL_SUCCESS) print_log({}, {}), {}", draft.arg("program"),
                        unit_.main_device(), check);
  }
  if (const std::string remark = remark_on(call); !remark.empty())
    unit_.add(fmt::format("/* {}. */", remark));
  if (unit_.style.terse && check == "CHECK(status);")
    statement += "; " + std::exchange(check, "").substr(0, 13);
  unit_.add(statement + ";");
  if (!check.empty()) unit_.add(check);
  for (const std::string& line : draft.after) unit_.add(line);

  const auto pitch = [&](std::string_view name) {
    return row.made == ObjectType::mapping && row.find(name) && draft.arg(name).starts_with('&')
               ? draft.arg(name).substr(1)
               : "";
  };
  if (!call.failed()) memory_.made(call, pitch("image_row_pitch"), pitch("image_slice_pitch"));
  for (std::size_t i = 0; i < row.arity; ++i)
    if (row.params[i].access == Access::releases)
      for_each_value(call.args[i], [&](const Value& value) { memory_.freed(value.id()); });
  if (const auto event = polled_event(call);
      event && unit_.knows(*event) && unit_.fits(*event, ObjectType::event))
    unit_.add(
        fmt::format("CHECK(clWaitForEvents(1, &{})); /* The application polled until it was complete. */",
                    unit_.name(*event)));
}

void Calls::check_guards(ObjectId queue) {
  const auto maker = survey_.makers.find(queue);
  for (const auto& [buffer, whole] : wholes_) {
    const Call& made = *survey_.makers.at(buffer);
    if (maker != survey_.makers.end() && maker->second->arg("context") == made.arg("context"))
      unit_.add(
          fmt::format("check_guards({}, {}, {});", unit_.name(queue), whole, made.arg("size").number()));
  }
}

}  // namespace clrepro::c

#include "report/export/opencl/calls.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/opencl/calls.h"
#include "format/opencl/opencl.h"
#include "format/text.h"
#include "model/api.h"
#include "report/export/literals.h"
#include "report/export/opencl/words.h"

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

void CallWriter::look_up(const Function& row) {
  if (!looked_up_.insert(row.id).second) return;
  file_.support.insert(Support::look_up);
  const std::string platform = file_.main_platform();
  for (const bool early : {false, true}) {
    if (early && !changed_prototype(row)) break;
    file_.globals += wrapped(pointer_declaration(row, early)).substr(2);
    file_.prologue.add(
        fmt::format("look_up(&{0}{1}, {2}, \"{0}\");", row.name, early ? "_early" : "", platform));
  }
}

void CallWriter::adapt_buffer(PendingCall& pending) {
  const Call& call = pending.call;
  const ObjectId buffer = call.result.id();
  const std::uint64_t flags = call.find(Role::flags).number();
  const std::uint64_t size = call.find(Role::size).number();
  if (lookahead_.guarded.contains(buffer)) {
    const auto& hit = file_.trace.metadata.outcome.guard;
    const std::uint64_t reach = std::min<std::uint64_t>(hit ? std::abs(hit->offset / 65536) : 0, 1023);
    file_.defines.insert(fmt::format("#define GUARD {}", (reach + 1) * 65536));
    file_.support.insert(Support::guards);
    pending = PendingCall(
        opencl::make_call<FunctionId::clCreateBuffer>({{"context", call.find(Role::context)},
                                                       {"flags", Number{flags & ~host_pointer_flags}},
                                                       {"size", Number{size}},
                                                       {"host_ptr", call.find(Role::pointer)}},
                                                      buffer));
    pending.call.index = ~std::uint64_t{0};
    wholes_[buffer] = file_.declare("cl_mem ", "whole");
    pending.callee = "create_guarded";
    pending.set(Role::context,
                fmt::format("&{}, {}", wholes_[buffer], file_.name(pending.call.find(Role::context).id())));
  } else if (lookahead_.read_unwritten.contains(buffer) && size <= largest_cleared && call.status == 0 &&
             (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) == 0) {
    pending.set(Role::flags, constant_name(Names::memory_flags, flags | CL_MEM_COPY_HOST_PTR));
    pending.set(Role::pointer, fmt::format("calloc(1, {})", size));
  }
}

/// Its size is a pointer's, which differs where the program is built for the other width.
bool CallWriter::sets_null_buffer(const Call& call) {
  const Value& value = call.find(Role::value);
  const bool is_zero = value.is<Null>() ||
                       (value.is<Bytes>() && value.text().find_first_not_of('\0') == std::string_view::npos);
  const Kernel* kernel = file_.state.kernel_of(call);
  if (!is_zero || !kernel ||
      call.find(Role::size).number() != file_.trace.metadata.application.pointer_bits / 8)
    return false;
  const KernelSources::Definition* definition = sources_.find(file_.state, *kernel);
  const std::uint64_t index = call.find(Role::index).number();
  return definition && index < definition->parameters.size() && definition->parameters[index].pointer &&
         definition->parameters[index].space != source::Space::local;
}

void CallWriter::adapt(PendingCall& pending) {
  programs_.adapt(pending);
  const Call& call = pending.call;
  if (call.meaning() == Meaning::make_buffer) {
    adapt_buffer(pending);
  } else if (call.meaning() == Meaning::make_sub_buffer && wholes_.contains(call.find(Role::memory).id()) &&
             !call.failed()) {
    const auto region = call.find(Role::sub_range).items();
    pending.set(Role::memory, wholes_[call.find(Role::memory).id()]);
    if (region.size() == 2)
      pending.set(Role::sub_range, fmt::format("&(cl_buffer_region){{GUARD + {}, {}}}", region[0].number(),
                                               region[1].number()));
  } else if (call.function == FunctionId::clCreateContextFromType && call.status == 0) {
    // The context must hold the device that was found, whatever its type and platform.
    pending.args[opencl::Position<FunctionId::clCreateContextFromType>("device_type")] = "CL_DEVICE_TYPE_ALL";
    if (call.find(Role::properties).items().empty())
      pending.set(
          Role::properties,
          fmt::format("(cl_context_properties[]){{CL_CONTEXT_PLATFORM, (cl_context_properties){}, 0}}",
                      file_.main_platform()));
  } else if (call.row().find(Kind::argument)) {
    const Value& value = call.find(Role::value);
    const std::uint64_t size = call.find(Role::size).number();
    if (value.is<Handle>() && size == file_.trace.metadata.application.pointer_bits / 8 &&
        file_.name(value.id()) != "NULL")
      pending.set(Role::size, "sizeof " + file_.name(value.id()));
    if (sets_null_buffer(call)) {
      pending.set(Role::size, "sizeof(cl_mem)");
      if (!value.is<Null>()) pending.set(Role::value, "&(cl_mem){NULL}");
    } else if (value.text().size() == 4 && size == 4) {
      pending.set(Role::size, fmt::format("sizeof({})", Words(value.text()).type));
    }
  } else if (call.function == FunctionId::clEnqueueNativeKernel && call.find(Kind::bytes).data_size() > 0) {
    const std::string variable = file_.declare("void *", "arguments");
    pending.set(Kind::bytes, variable);
    file_.add(fmt::format("{} = {};", variable, memory_.bytes(call.find(Kind::bytes))));
  }
}

std::string CallWriter::expression(const PendingCall& pending) {
  const Function& row = pending.call.row();
  const auto invocation = [&](bool early) {
    return fmt::format("{}{}({})", pending.callee.empty() ? row.name : pending.callee, early ? "_early" : "",
                       parameters(row, early, [&](std::size_t i) { return pending.args[i]; }));
  };
  if (const std::string_view version = deprecated_after(row.id); !version.empty())
    file_.defines.insert(fmt::format("#define CL_USE_DEPRECATED_OPENCL_{}_APIS", version));
  if (!row.extension.empty()) look_up(row);
  if (!changed_prototype(row)) return invocation(false);
  file_.support.insert(Support::early_command_buffers);
  return fmt::format("has_early_commands({}) ? {} : {}", file_.main_device(), invocation(true),
                     invocation(false));
}

bool CallWriter::is_marked(const Call& call) const {
  const Outcome& outcome = file_.trace.metadata.outcome;
  return outcome.failed() && outcome.call == call.index;
}

bool CallWriter::is_checked(const Call& call) const {
  const OutcomeKind kind = file_.trace.metadata.outcome.kind();
  if (is_marked(call) && (kind == OutcomeKind::api_error || kind == OutcomeKind::build_error)) return true;
  // Answers have other sizes on other devices, and a fixed driver refuses an invalid argument.
  return !call.failed() && call.row().trait != Trait::query && (call.status || !has_invalid_argument(call));
}

std::string CallWriter::stem_of(const Call& call) const {
  const Function& row = call.row();
  switch (row.made) {
    case ObjectType::kernel:
      return kernel_stem(call.find(Role::name).text());
    case ObjectType::mapping:
      return "mapped";
    case ObjectType::shared_memory:
      return "shared";
    case ObjectType::event:
      return "user_event";
    case ObjectType::memory:
      return row.meaning == Meaning::make_image        ? "image"
             : row.meaning == Meaning::make_sub_buffer ? "sub_buffer"
             : row.meaning == Meaning::make_buffer     ? "buffer"
                                                       : "packets";
    default:
      return std::string(name_of(row.made));
  }
}

std::string CallWriter::remark_on(const Call& call) const {
  const Outcome& outcome = file_.trace.metadata.outcome;
  if (call.failed())
    return fmt::format("{} {}", is_checked(call) ? "The failure:" : "The application lived with",
                       status_name(call));
  if (outcome.launch == call.index && outcome.failed()) return "The guilty launch";
  if (!is_marked(call) || outcome.site == Site::application) return "";
  if (outcome.kind() == OutcomeKind::hang) return "Never returns";
  if (outcome.kind() != OutcomeKind::crash) return "";
  return outcome.site == Site::driver_thread ? "A driver thread crashes by now" : "Crashes";
}

void CallWriter::write(PendingCall pending) {
  if (pending.call.meaning() == Meaning::list_devices && pending.call.status && !is_marked(pending.call))
    return;
  adapt(pending);
  const Call& call = pending.call;
  const Function& row = call.row();
  const bool checked = is_checked(call);
  const auto status_out = row.find(Kind::status_out);
  // A driver may crash on the very lack of a place for the status.
  const bool crashes = is_marked(call) && file_.trace.metadata.outcome.site == Site::in_call && !call.status;
  if (status_out && crashes && call.args[*status_out].is<Null>()) pending.set(Kind::status_out, "NULL");
  if (status_out && checked) pending.call.args[*status_out] = Out{};
  arguments.complete(pending);
  std::string statement = expression(pending);
  const bool timed = file_.support.contains(Support::timeout);
  if (timed && row.trait == Trait::build) file_.add("alarm(15 * TIMEOUT);");

  std::string check;
  const bool logs = is_marked(call) && file_.trace.metadata.outcome.kind() == OutcomeKind::build_error &&
                    row.find(Role::program);
  const bool may_be_cancelled =
      lookahead_.fails_an_event && (row.is_command() || row.trait == Trait::wait) && !is_marked(call);
  if (row.returns == Returns::object) {
    const ObjectId made = call.result.id();
    statement = file_.define(made, row.made, stem_of(call)) + statement;
    if (checked && status_out && pending.args[*status_out] == "&status") check = "status";
    if (checked && !status_out && file_.knows(made))
      check = file_.name(made) + " ? CL_SUCCESS : CL_OUT_OF_RESOURCES";
  } else if (checked && row.returns == Returns::status) {
    statement = logs || may_be_cancelled ? "status = " + statement : "CHECK(" + statement + ")";
    if (logs || may_be_cancelled) check = "status";
    file_.body->uses_status |= !check.empty();
  }
  if (!check.empty())
    check = fmt::format(
        "{}CHECK({});",
        may_be_cancelled ? "if (status != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) " : "", check);
  if (logs) {
    file_.support.insert(Support::check_build);
    check = fmt::format("if (status != CL_SUCCESS) print_log({}, {}), {}", pending.text(Role::program),
                        file_.main_device(), check);
  }
  if (const std::string remark = remark_on(call); !remark.empty())
    file_.add(fmt::format("/* {}. */", remark));
  const bool on_one_line = file_.style.terse && check == "CHECK(status);";
  file_.add(on_one_line ? statement + "; " + check : statement + ";");
  if (!on_one_line && !check.empty()) file_.add(check);
  for (const std::string& line : pending.after) file_.add(line);

  const auto pitch = [&](Role role) {
    return pending.text(role).starts_with('&') ? pending.text(role).substr(1) : "";
  };
  if (!call.failed() && row.made == ObjectType::mapping)
    memory_.mapped(call, pitch(Role::host_row_pitch), pitch(Role::host_slice_pitch));
  if (const auto event = details_of(call).polled_event;
      event && file_.knows(*event) && file_.fits(*event, ObjectType::event))
    file_.add(
        fmt::format("CHECK(clWaitForEvents(1, &{})); /* The application polled until it was complete. */",
                    file_.name(*event)));
}

void CallWriter::check_guards(ObjectId queue) {
  const State& state = lookahead_.last_state;
  for (const auto& [buffer, whole] : wholes_)
    if (state.object(queue) && state.memory(buffer) &&
        state.object(queue)->context == state.object(buffer)->context)
      file_.add(
          fmt::format("check_guards({}, {}, {});", file_.name(queue), whole, state.memory(buffer)->size));
}

}  // namespace clrepro::c

#include "guard/opencl/table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/probe.h"
#include "format/opencl/query.h"
#include "guard/opencl/launches.h"

namespace clrepro::guard {
namespace {

using PointerSetter = cl_int(CL_API_CALL*)(cl_kernel, cl_uint, const void*);
constexpr std::size_t most_setters = 8;

struct Installed {
  cl_icd_dispatch below;
  Options options;
  cl_icd_dispatch table = below;
  Objects objects;
  Launches launches{below, options, objects};
  std::array<std::atomic<PointerSetter>, most_setters> setters = {};
};

thread_local bool in_event_callback = false;

/// The functions of one table. They have no argument to tell them which, so each table gets its own copy.
template <std::size_t Number>
struct Entries {
  static inline Installed* installed =
      nullptr;  // never destroyed, since calls arrive after the exit handlers

  template <auto Slot, auto After, class Result, class... Args>
  static Result CL_API_CALL follower(Args... args) {
    const Result result = (installed->below.*Slot)(args...);
    After(result, args...);
    return result;
  }

  /// Makes the table's entry for `Slot` call the driver, and then `After` with the result and the arguments.
  template <auto Slot, auto After>
  static void follow() {
    if (installed->below.*Slot) installed->table.*Slot = &follower<Slot, After>;
  }

  static constexpr auto collect_ended = [](auto...) { installed->launches.collect(); };

  static void CL_CALLBACK forget(cl_mem dead, void*) { installed->objects.remove_buffer(dead); }

  static void forget_with_buffer(cl_mem buffer) {
    if (installed->below.clSetMemObjectDestructorCallback(buffer, forget, nullptr) != CL_SUCCESS)
      forget(buffer, nullptr);
  }

  static void made_buffer(cl_mem buffer, cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                          cl_int*) {
    if (!buffer) return;
    const auto lent = (flags & CL_MEM_USE_HOST_PTR) != 0 ? reinterpret_cast<std::uintptr_t>(host) : 0;
    installed->objects.add_buffer({buffer, context, buffer, 0, size, lent});
    forget_with_buffer(buffer);
  }

  static void made_buffer_with(cl_mem buffer, cl_context context, const cl_mem_properties* properties,
                               cl_mem_flags flags, std::size_t size, void* host, cl_int* status) {
    // A property can make the buffer's address matter, or share it with another API.
    if (buffer && (!properties || *properties == 0)) made_buffer(buffer, context, flags, size, host, status);
  }

  static void made_sub_buffer(cl_mem buffer, cl_mem parent, cl_mem_flags, cl_buffer_create_type,
                              const void* region, cl_int*) {
    if (!buffer) return;
    installed->objects.add_sub_buffer(buffer, parent, *static_cast<const cl_buffer_region*>(region));
    forget_with_buffer(buffer);
  }

  static void made_kernel(cl_kernel kernel, cl_program, const char*, cl_int*) {
    installed->objects.add_kernel(kernel);
  }
  static void made_clone(cl_kernel kernel, cl_kernel original, cl_int*) {
    installed->objects.add_kernel(kernel, original);
  }

  static void made_kernels(cl_int status, cl_program program, cl_uint room, cl_kernel* kernels,
                           const cl_uint* told) {
    if (status != CL_SUCCESS || !kernels) return;
    cl_uint count = told ? *told : 0;
    if (!told) installed->below.clCreateKernelsInProgram(program, 0, nullptr, &count);
    for (cl_uint i = 0; i < std::min(room, count); ++i) installed->objects.add_kernel(kernels[i]);
  }

  static void set_argument(cl_int status, cl_kernel kernel, cl_uint index, std::size_t size,
                           const void* value) {
    if (status == CL_SUCCESS) installed->objects.set_argument(kernel, index, size, value);
  }
  static void set_pointer(cl_int status, cl_kernel kernel, cl_uint index, const void*) {
    set_argument(status, kernel, index, 0, nullptr);
  }

  template <std::size_t Slot>
  static cl_int CL_API_CALL set_pointer_by_extension(cl_kernel kernel, cl_uint index, const void* value) {
    const cl_int status = installed->setters[Slot].load()(kernel, index, value);
    set_pointer(status, kernel, index, value);
    return status;
  }

  /// An extension's function is not in the table, and one that sets an argument ends a buffer's part in it.
  static void* follow_extension(const char* name, void* function) {
    constexpr auto followers = []<std::size_t... Slot>(std::index_sequence<Slot...>) {
      return std::array{&set_pointer_by_extension<Slot>...};
    }(std::make_index_sequence<most_setters>());
    if (!function || !sets_pointer_argument(name)) return function;
    const auto setter = reinterpret_cast<PointerSetter>(function);
    for (std::size_t slot = 0; slot < most_setters; ++slot)
      if (PointerSetter held = nullptr;
          installed->setters[slot].compare_exchange_strong(held, setter) || held == setter)
        return reinterpret_cast<void*>(followers[slot]);
    return function;
  }

  static void* CL_API_CALL look_up_for_platform(cl_platform_id platform, const char* name) {
    return follow_extension(name, installed->below.clGetExtensionFunctionAddressForPlatform(platform, name));
  }

  static void* CL_API_CALL look_up(const char* name) {
    return follow_extension(name, installed->below.clGetExtensionFunctionAddress(name));
  }

  using ContextNotify = decltype(ContextCallback::notify);
  static void made_context(cl_context context, const cl_context_properties*, cl_uint, const cl_device_id*,
                           ContextNotify notify, void* user_data, cl_int*) {
    installed->objects.set_callback(context, {notify, user_data});
  }
  static void made_context_of_type(cl_context context, const cl_context_properties*, cl_device_type,
                                   ContextNotify notify, void* user_data, cl_int*) {
    installed->objects.set_callback(context, {notify, user_data});
  }

  static void made_program(cl_program program, cl_context, cl_uint count, const char** strings,
                           const std::size_t* lengths, cl_int*) {
    for (cl_uint i = 0; program && i < count; ++i) {
      const std::size_t length = lengths ? lengths[i] : 0;
      // rusticl stops at a zero byte, and so takes a length that leads out of the process's memory.
      if (strings[i] && readable_now(reinterpret_cast<std::uintptr_t>(strings[i]), length) &&
          mentions_asserts(length != 0 ? std::string_view(strings[i], length) : strings[i]))
        watch_asserts();
    }
  }

  static void made_user_event(cl_event event, cl_context, cl_int*) {
    if (event) installed->objects.set_unset(event, true);
  }
  static void set_user_event(cl_int status, cl_event event, cl_int) {
    if (status == CL_SUCCESS) installed->objects.set_unset(event, false);
  }

  using EventNotify = void(CL_CALLBACK*)(cl_event, cl_int, void*);

  using Target = std::pair<EventNotify, void*>;

  static void CL_CALLBACK relay(cl_event ended, cl_int status, void* data) {
    const std::unique_ptr<Target> target(static_cast<Target*>(data));
    const bool outer = std::exchange(in_event_callback, true);
    target->first(ended, status, target->second);
    in_event_callback = outer;
  }

  /// To wait in a callback is undefined, so the guard must know when it is in one.
  static cl_int CL_API_CALL set_event_callback(cl_event event, cl_int type, EventNotify notify,
                                               void* user_data) {
    if (!notify || !installed->launches.watching())
      return installed->below.clSetEventCallback(event, type, notify, user_data);
    auto* target = new Target(notify, user_data);
    const cl_int status = installed->below.clSetEventCallback(event, type, relay, target);
    if (status != CL_SUCCESS) delete target;
    return status;
  }

  template <class Enqueue, class... Range>
  static cl_int launch(FunctionId function, Enqueue enqueue, cl_command_queue queue, cl_kernel kernel,
                       cl_uint waits, const cl_event* wait_list, cl_event* event, Range... range) {
    if (!installed->launches.watching()) return enqueue(queue, kernel, range..., waits, wait_list, event);
    return installed->launches.launch(
        function, {installed->below, queue, waits, wait_list}, kernel,
        [&](Chain& chain) { return chain.add(enqueue, kernel, range...); }, !in_event_callback, event);
  }

  static cl_int CL_API_CALL launch_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                         const std::size_t* offset, const std::size_t* global,
                                         const std::size_t* local, cl_uint waits, const cl_event* wait_list,
                                         cl_event* event) {
    return launch(FunctionId::clEnqueueNDRangeKernel, installed->below.clEnqueueNDRangeKernel, queue, kernel,
                  waits, wait_list, event, dimensions, offset, global, local);
  }

  static cl_int CL_API_CALL launch_task(cl_command_queue queue, cl_kernel kernel, cl_uint waits,
                                        const cl_event* wait_list, cl_event* event) {
    return launch(FunctionId::clEnqueueTask, installed->below.clEnqueueTask, queue, kernel, waits, wait_list,
                  event);
  }

  static const cl_icd_dispatch& install(const cl_icd_dispatch& below, Options options) {
    using Table = cl_icd_dispatch;
    installed = new Installed{below, std::move(options)};
    Table& table = installed->table;
    if (below.clEnqueueNDRangeKernel) table.clEnqueueNDRangeKernel = launch_range;
    if (below.clEnqueueTask) table.clEnqueueTask = launch_task;
    if (below.clSetEventCallback) table.clSetEventCallback = set_event_callback;
    follow<&Table::clCreateProgramWithSource, made_program>();
    follow<&Table::clCreateUserEvent, made_user_event>();
    follow<&Table::clSetUserEventStatus, set_user_event>();
    follow<&Table::clFinish, collect_ended>();
    follow<&Table::clWaitForEvents, collect_ended>();
    follow<&Table::clEnqueueReadBuffer, collect_ended>();
    follow<&Table::clEnqueueMapBuffer, collect_ended>();
    follow<&Table::clReleaseCommandQueue, collect_ended>();
    if (!installed->options.zones) return table;

    if (below.clGetExtensionFunctionAddressForPlatform)
      table.clGetExtensionFunctionAddressForPlatform = look_up_for_platform;
    if (below.clGetExtensionFunctionAddress) table.clGetExtensionFunctionAddress = look_up;
    follow<&Table::clCreateKernelsInProgram, made_kernels>();
    follow<&Table::clCreateBuffer, made_buffer>();
    follow<&Table::clCreateBufferWithProperties, made_buffer_with>();
    follow<&Table::clCreateSubBuffer, made_sub_buffer>();
    follow<&Table::clCreateKernel, made_kernel>();
    follow<&Table::clCloneKernel, made_clone>();
    follow<&Table::clSetKernelArg, set_argument>();
    follow<&Table::clSetKernelArgSVMPointer, set_pointer>();
    if (installed->options.tell_context) {
      follow<&Table::clCreateContext, made_context>();
      follow<&Table::clCreateContextFromType, made_context_of_type>();
    }
    return table;
  }
};

}  // namespace

const cl_icd_dispatch& install(const cl_icd_dispatch& below, Options options) {
  constexpr auto installers = []<std::size_t... Number>(std::index_sequence<Number...>) {
    return std::array{&Entries<Number>::install...};
  }(std::make_index_sequence<most_tables>());
  static std::atomic<std::size_t> taken;
  const std::size_t number = taken++;
  return number < most_tables ? installers[number](below, std::move(options)) : below;
}

}  // namespace clrepro::guard

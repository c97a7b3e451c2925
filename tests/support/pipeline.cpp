#include "tests/support/pipeline.h"

#include "format/opencl/opencl.h"
#include "model/editing/dependencies.h"
#include "model/programs/build_steps.h"
#include "model/rules/rules.h"
#include "tests/support/calls.h"

namespace clrepro::test {

const char* const pipeline_source = R"(// A private comment.
#define BIAS 3
typedef struct { int low, high; } span;
static int unused(int x) { return x * 2; }
static int clip(int value, span limits) { return value < limits.low ? limits.low : min(value, limits.high); }
__kernel void other(__global int* out) { out[0] = unused(1); }
__kernel void work(__global int* out, __global const int* in, int n) {
  const int id = get_global_id(0), spare = (4 + 4);
  span limits = {0, 255};
  for (int k = 0; k < n; k++) {
    if (in[id] > k) out[id] = clip(in[id] + BIAS, limits); else printf("secret %d\n", k);
  }
}
)";

Trace pipeline(const std::string& source) {
  using enum FunctionId;
  enum Id : std::uint64_t {
    platform = 1,
    device,
    context,
    queue,
    second_queue,
    program,
    kernel,
    input,
    output,
    image,
    gate,
    written,
    mapping,
    callback,
    blocks
  };
  const auto handle = [](Id id) { return Value(Handle{ObjectId{id}}); };
  const auto number = [](std::uint64_t value) { return Value(Number{value}); };
  Trace trace;
  trace.metadata.devices = {{.platform = ObjectId{platform}, .device = ObjectId{device}, .used = true}};
  std::uint64_t block = blocks;
  const auto host = [&](Extent extent, char filler) {
    return Value(Host({.block = ObjectId{block++},
                       .extent = extent,
                       .contents = trace.store->put(std::string(extent.packed_size(), filler))}));
  };
  const auto add = [&](FunctionId function, std::initializer_list<std::pair<std::string_view, Value>> args,
                       std::uint64_t made = 0) { trace.append(make_call(function, args, ObjectId{made})); };
  const std::pair<std::string_view, Value> in_context{"context", handle(context)},
      on_queue{"command_queue", handle(queue)};

  add(clGetDeviceInfo, {{"device", handle(device)}, {"param_name", number(CL_DEVICE_NAME)}});
  add(clCreateContext, {{"num_devices", number(1)}, {"device_list", List{handle(device)}}}, context);
  add(clCreateCommandQueue,
      {in_context, {"device", handle(device)}, {"properties", number(CL_QUEUE_PROFILING_ENABLE)}}, queue);
  add(clCreateCommandQueue, {in_context, {"device", handle(device)}}, second_queue);
  Call creation = make_call(clCreateProgramWithSource, {in_context}, ObjectId{program});
  set_source(creation, source, *trace.store);
  trace.append(creation);
  add(clBuildProgram, {{"program", handle(program)}, {"options", Bytes("-D WIDE=1 -cl-mad-enable")}});
  add(clCreateKernel, {{"program", handle(program)}, {"kernel_name", Bytes("work")}}, kernel);
  add(clCreateBuffer,
      {in_context,
       {"flags", number(CL_MEM_COPY_HOST_PTR)},
       {"size", number(1024)},
       {"host_ptr", host(Extent::linear(1024), 'a')}},
      input);
  add(clCreateBuffer, {in_context, {"flags", number(CL_MEM_WRITE_ONLY)}, {"size", number(1024)}}, output);
  add(clCreateImage2D,
      {in_context,
       {"flags", number(CL_MEM_COPY_HOST_PTR)},
       {"image_format", List{number(CL_RGBA), number(CL_UNORM_INT8)}},
       {"image_width", number(16)},
       {"image_height", number(8)},
       {"host_ptr", host({.width = 64, .rows = 8, .row_pitch = 64}, 'i')}},
      image);
  add(clRetainMemObject, {{"memobj", handle(input)}});
  add(clCreateUserEvent, {in_context}, gate);
  add(clEnqueueWriteBuffer, {{"command_queue", handle(second_queue)},
                             {"buffer", handle(input)},
                             {"offset", number(512)},
                             {"size", number(512)},
                             {"ptr", host(Extent::linear(512), 'w')},
                             {"num_events_in_wait_list", number(1)},
                             {"event_wait_list", List{handle(gate)}},
                             {"event", handle(written)}});
  add(clSetEventCallback, {{"event", handle(written)}, {"pfn_notify", Callback{ObjectId{callback}}}});
  add(clSetUserEventStatus, {{"event", handle(gate)}});
  trace.append(CallbackBegin{.thread = ThreadId{1}, .callback = ObjectId{callback}});
  Call release = make_call(clReleaseMemObject, {{"memobj", handle(input)}});
  release.thread = ThreadId{1};
  trace.append(release);
  trace.append(CallbackEnd{ThreadId{1}});
  add(clWaitForEvents, {{"num_events", number(1)}, {"event_list", List{handle(written)}}});
  Call map = make_call(clEnqueueMapBuffer, {on_queue,
                                            {"buffer", handle(input)},
                                            {"blocking", number(1)},
                                            {"map_flags", number(CL_MAP_WRITE)},
                                            {"size", number(1024)}});
  map.result = Host({.block = ObjectId{mapping}, .extent = Extent::linear(1024)});
  trace.append(map);
  trace.append(HostWrite{.range = Host({.block = ObjectId{mapping},
                                        .offset = 600,
                                        .extent = Extent::linear(4),
                                        .contents = Bytes("abcd")})});
  add(clEnqueueUnmapMemObject,
      {on_queue, {"memobj", handle(input)}, {"mapped_ptr", Host({.block = ObjectId{mapping}})}});
  for (const auto& [index, value] :
       {std::pair(0, handle(output)), {1, handle(input)}, {2, Bytes("\0\1\0\0", 4)}})
    add(clSetKernelArg, {{"kernel", handle(kernel)},
                         {"arg_index", number(index)},
                         {"arg_size", number(index < 2 ? 8 : 4)},
                         {"arg_value", value}});
  for (int launch = 0; launch < 2; ++launch)
    add(clEnqueueNDRangeKernel, {on_queue,
                                 {"kernel", handle(kernel)},
                                 {"work_dim", number(1)},
                                 {"global_work_size", List{number(256)}},
                                 {"local_work_size", List{number(16)}}});
  add(clFinish, {on_queue});
  const std::uint64_t calls = count(trace).calls;
  trace.metadata.outcome = {.signature = {.kind = OutcomeKind::crash, .kernel = "work"},
                            .call = calls - 1,
                            .site = Site::driver_thread,
                            .launch = calls - 2};
  add(clReleaseKernel, {{"kernel", handle(kernel)}});
  return trace;
}

std::set<FindingKind> broken_rules(const Trace& trace) {
  std::set<FindingKind> kinds;
  for (const Finding& finding : apply_rules(trace)) kinds.insert(finding.kind);
  return kinds;
}

std::string functions_of(const Trace& trace) {
  std::string names;
  for_each_call(trace,
                [&](std::size_t, const Call& call) { names.append(call.row().name.substr(2)) += ' '; });
  return names;
}

std::size_t position_of(const Trace& trace, FunctionId function, std::size_t skipped) {
  std::vector<std::size_t> positions;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.function == function) positions.push_back(position);
  });
  return positions.at(skipped);
}

}  // namespace clrepro::test

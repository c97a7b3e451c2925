// The vocabulary of functions.def, and the parameters of each row as constants.
#pragma once

#include <array>
#include <type_traits>

#include "format/api/function.h"
#include "format/opencl/roles.h"

namespace clrepro::rows {

using enum ObjectType;
using Name = std::string_view;

constexpr Name usm = "cl_intel_unified_shared_memory";
constexpr Name command_buffers = "cl_khr_command_buffer";
constexpr Returns status = Returns::status, nothing = Returns::nothing, address = Returns::address;
constexpr Names device_type = Names::device_type, memory_flags = Names::memory_flags,
                map_flags = Names::map_flags, migration_flags = Names::migration_flags,
                queue_flags = Names::queue_flags;
constexpr HostReach rectangle = HostReach::rectangle, image_region = HostReach::image_region,
                    new_image = HostReach::new_image;

constexpr Param size(Name name) { return {name}; }
constexpr Param flags(Name name, Names names) { return {.name = name, .names = names}; }
constexpr Param u32(Name name, Names names = Names::none, Role role = Role::none) {
  return {.name = name, .role = role, .names = names, .width = 4};
}
constexpr Param enumerant(Name name) { return u32(name, Names::enumerant); }
constexpr Param boolean(Name name) { return u32(name, Names::boolean); }
constexpr Param execution(Name name) { return u32(name, Names::execution_status); }
constexpr Param blocking() { return u32("blocking", Names::boolean, Role::blocking); }
constexpr Param query_name() { return u32("param_name", Names::enumerant, Role::query); }

constexpr Param handle(ObjectType type, Access access, Name name = {}) {
  constexpr std::array<Name, 11> usual = {
      "",        "platform", "device", "context", "command_queue", "memobj",
      "sampler", "program",  "kernel", "event",   "command_buffer"};
  return {name.empty() ? usual.at(static_cast<std::size_t>(type)) : name, Kind::handle, type, access};
}
constexpr Param uses(ObjectType type, Name name = {}) { return handle(type, Access::uses, name); }
constexpr Param changes(ObjectType type) { return handle(type, Access::changes); }
constexpr Param retains(ObjectType type) { return handle(type, Access::retains); }
constexpr Param releases(ObjectType type) { return handle(type, Access::releases); }
constexpr Param reads(Name name) { return handle(memory, Access::reads, name); }
constexpr Param writes(Name name) { return handle(memory, Access::writes, name); }
constexpr Param on_queue() { return {"command_queue", Kind::handle, queue, Access::uses, Role::queue}; }
constexpr Param makes_event() { return {"event", Kind::makes, event, Access::uses, Role::event}; }

constexpr Param counted(Name name, Kind kind, Name count, std::uint8_t width = 8, ObjectType type = none) {
  return {.name = name, .kind = kind, .type = type, .width = width, .count_name = count};
}
constexpr Param fixed(Name name, Kind kind, std::uint8_t count, std::uint8_t width = 8) {
  return {.name = name, .kind = kind, .width = width, .fixed_count = count};
}
template <class T>
constexpr Param with(Param param, T Param::* member, T value) {
  param.*member = value;
  return param;
}

constexpr Param as(Role role, Param param) { return with(param, &Param::role, role); }

constexpr Param handles(ObjectType type, Name name, Name count) {
  return counted(name, Kind::handles, count, 8, type);
}
constexpr Param makes_many(ObjectType type, Name name, Name count) {
  return counted(name, Kind::makes_many, count, 8, type);
}
constexpr Param wait_list(Name name, Name count) { return as(Role::wait_list, handles(event, name, count)); }
constexpr Param sizes(Name name, Name count) { return counted(name, Kind::numbers, count); }
constexpr Param sizes(Name name, std::uint8_t count) { return fixed(name, Kind::numbers, count); }
constexpr Param image_format() {
  return with(fixed("image_format", Kind::numbers, 2, 4), &Param::names, Names::enumerant);
}
constexpr Param image_desc() { return {"image_desc", Kind::image_desc}; }
constexpr Param properties() { return {"properties", Kind::properties}; }
constexpr Param text(Name name) { return {name, Kind::text}; }
constexpr Param options() { return as(Role::options, text("options")); }
constexpr Param texts(Name name, Name count) { return counted(name, Kind::texts, count); }
constexpr Param sources(Name name, Name count) { return counted(name, Kind::sources, count); }
constexpr Param lengths(Name count) { return counted("lengths", Kind::lengths, count); }
constexpr Param bytes(Name name, Name count) { return counted(name, Kind::bytes, count, 1); }
constexpr Param fill_color() { return fixed("fill_color", Kind::bytes, 16, 1); }
constexpr Param argument(Name name, Name count) { return counted(name, Kind::argument, count, 1); }
constexpr Param out32(Name name) { return fixed(name, Kind::out, 1, 4); }
constexpr Param out64(Name name) { return fixed(name, Kind::out, 1); }
constexpr Param out_array(Name name, Name count, std::uint8_t width) {
  return counted(name, Kind::out, count, width);
}
constexpr Param errcode() { return fixed("errcode_ret", Kind::status_out, 1, 4); }
constexpr Param attached(Name name) { return {name, Kind::attached}; }
constexpr Param callback(Name name, Notify notify) {
  return {.name = name, .kind = Kind::callback, .notify = notify};
}

constexpr Param host(Name name, Access access, HostReach reach, Name count = {}) {
  return {
      .name = name, .kind = Kind::host, .access = access, .reach = reach, .width = 1, .count_name = count};
}
constexpr Param host_in(Name name, Name count) { return host(name, Access::reads, HostReach::linear, count); }
constexpr Param host_in(Name name, HostReach reach) { return host(name, Access::reads, reach); }
constexpr Param host_out(Name name, Name count) {
  return host(name, Access::writes, HostReach::linear, count);
}
constexpr Param host_out(Name name, HostReach reach) { return host(name, Access::writes, reach); }
constexpr Param points_at(Name name, Access access = Access::uses) {
  return host(name, access, HostReach::address);
}
constexpr Param frees(Name name) { return points_at(name, Access::releases); }
constexpr Param pointers(Name name, Name count, Access access = Access::uses) {
  return with(counted(name, Kind::pointers, count), &Param::access, access);
}

// Runs of parameters that several functions share.
#define WAITS u32("num_events_in_wait_list"), wait_list("event_wait_list", "num_events_in_wait_list")
#define EVENTS WAITS, makes_event()
#define ANSWER                                                                                 \
  size("param_value_size"), as(Role::answer, out_array("param_value", "param_value_size", 1)), \
      out64("param_value_size_ret")
#define INFO query_name(), ANSWER
#define NOTIFY(notify) \
  callback("pfn_notify", Notify::notify), Param { "user_data", Kind::user_data }
#define DEVICES u32("num_devices"), handles(device, "device_list", "num_devices")
#define QUEUES u32("num_queues"), as(Role::queue, handles(queue, "queues", "num_queues"))
#define PATTERN bytes("pattern", "pattern_size"), size("pattern_size")
#define IMAGE_REGION sizes("origin", 3), sizes("region", 3)
#define HOST_RECTANGLE                                                                              \
  sizes("buffer_origin", 3), sizes("host_origin", 3), sizes("region", 3), size("buffer_row_pitch"), \
      size("buffer_slice_pitch"), size("host_row_pitch"), size("host_slice_pitch")
#define FILL_BUFFER writes("buffer"), PATTERN, size("offset"), size("size")
#define COPY_BUFFER \
  reads("src_buffer"), writes("dst_buffer"), size("src_offset"), size("dst_offset"), size("size")
#define COPY_RECTANGLE                                                                           \
  reads("src_buffer"), writes("dst_buffer"), sizes("src_origin", 3), sizes("dst_origin", 3),     \
      sizes("region", 3), size("src_row_pitch"), size("src_slice_pitch"), size("dst_row_pitch"), \
      size("dst_slice_pitch")
#define COPY_IMAGE \
  reads("src_image"), writes("dst_image"), sizes("src_origin", 3), sizes("dst_origin", 3), sizes("region", 3)
#define COPY_IMAGE_TO_BUFFER \
  reads("src_image"), writes("dst_buffer"), sizes("src_origin", 3), sizes("region", 3), size("dst_offset")
#define COPY_BUFFER_TO_IMAGE \
  reads("src_buffer"), writes("dst_image"), size("src_offset"), sizes("dst_origin", 3), sizes("region", 3)
#define ND_RANGE                                                          \
  uses(kernel), u32("work_dim"), sizes("global_work_offset", "work_dim"), \
      sizes("global_work_size", "work_dim"), sizes("local_work_size", "work_dim")
#define INTO_BUFFER changes(command_buffer), uses(queue), with(properties(), &Param::late_addition, true)
#define SYNC_POINTS                                                                      \
  u32("num_sync_points_in_wait_list"),                                                   \
      counted("sync_point_wait_list", Kind::numbers, "num_sync_points_in_wait_list", 4), \
      out32("sync_point"), out64("mutable_handle")

/// The parameters of a row, with their roles, and each count resolved to a position.
template <class... Params>
consteval auto parameters(Params... given) {
  std::array<Param, sizeof...(Params)> params{given...};
  for (Param& param : params) {
    if (param.role == Role::none) param.role = role_of(param.name);
    for (std::size_t i = 0; i < params.size(); ++i)
      if (params[i].name == param.count_name) param.count = static_cast<std::int8_t>(i);
    if (!param.count_name.empty() && param.count < 0) throw "no parameter has the name of this count";
  }
  return params;
}

template <FunctionId>
inline constexpr auto parameters_of = nullptr;
#define FUNCTION(name, version, trait, meaning, result, ...) \
  template <>                                                \
  inline constexpr auto parameters_of<FunctionId::name> = parameters(__VA_ARGS__);
#define EXTENSION FUNCTION
#include "format/opencl/functions.def"
#undef FUNCTION
#undef EXTENSION
#undef WAITS
#undef EVENTS
#undef ANSWER
#undef INFO
#undef NOTIFY
#undef DEVICES
#undef QUEUES
#undef PATTERN
#undef IMAGE_REGION
#undef HOST_RECTANGLE
#undef FILL_BUFFER
#undef COPY_BUFFER
#undef COPY_RECTANGLE
#undef COPY_IMAGE
#undef COPY_IMAGE_TO_BUFFER
#undef COPY_BUFFER_TO_IMAGE
#undef ND_RANGE
#undef INTO_BUFFER
#undef SYNC_POINTS

}  // namespace clrepro::rows

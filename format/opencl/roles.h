// The role of a parameter, by the name that the specification gives it.
#pragma once

#include <string_view>
#include <utility>

#include "format/api/meaning.h"

namespace clrepro::rows {

inline constexpr std::pair<std::string_view, Role> roles_by_name[] = {
    {"context", Role::context},
    {"device", Role::device},
    {"device_list", Role::devices},
    {"program", Role::program},
    {"kernel", Role::kernel},
    {"kernels", Role::kernels},
    {"command_buffer", Role::command_buffer},
    {"buffer", Role::memory},
    {"image", Role::memory},
    {"memobj", Role::memory},
    {"src_buffer", Role::source_memory},
    {"src_image", Role::source_memory},
    {"dst_buffer", Role::destination_memory},
    {"dst_image", Role::destination_memory},
    {"event", Role::subject_event},
    {"execution_status", Role::execution_status},
    {"command_exec_callback_type", Role::execution_status},
    {"sync_point_wait_list", Role::sync_points},
    {"sync_point", Role::sync_point},
    {"flags", Role::flags},
    {"map_flags", Role::map_flags},
    {"properties", Role::properties},
    {"arg_index", Role::index},
    {"arg_value", Role::value},
    {"pattern", Role::value},
    {"fill_color", Role::value},
    {"value", Role::value},
    {"param_value_size", Role::answer_room},
    {"param_value_size_ret", Role::answer_size},
    {"size", Role::size},
    {"arg_size", Role::size},
    {"offset", Role::offset},
    {"src_offset", Role::source_offset},
    {"dst_offset", Role::destination_offset},
    {"buffer_create_info", Role::sub_range},
    {"region", Role::region},
    {"origin", Role::origin},
    {"buffer_origin", Role::origin},
    {"src_origin", Role::source_origin},
    {"dst_origin", Role::destination_origin},
    {"host_origin", Role::host_origin},
    {"buffer_row_pitch", Role::row_pitch},
    {"buffer_slice_pitch", Role::slice_pitch},
    {"src_row_pitch", Role::source_row_pitch},
    {"src_slice_pitch", Role::source_slice_pitch},
    {"dst_row_pitch", Role::destination_row_pitch},
    {"dst_slice_pitch", Role::destination_slice_pitch},
    {"host_row_pitch", Role::host_row_pitch},
    {"row_pitch", Role::host_row_pitch},
    {"image_row_pitch", Role::host_row_pitch},
    {"host_slice_pitch", Role::host_slice_pitch},
    {"slice_pitch", Role::host_slice_pitch},
    {"image_slice_pitch", Role::host_slice_pitch},
    {"ptr", Role::pointer},
    {"host_ptr", Role::pointer},
    {"mapped_ptr", Role::pointer},
    {"svm_ptr", Role::pointer},
    {"svm_pointer", Role::pointer},
    {"src_ptr", Role::source_pointer},
    {"dst_ptr", Role::destination_pointer},
    {"image_format", Role::image_format},
    {"image_width", Role::width},
    {"image_height", Role::height},
    {"image_depth", Role::depth},
    {"strings", Role::source},
    {"count", Role::source_count},
    {"binaries", Role::binary},
    {"il", Role::intermediate},
    {"includes", Role::includes},
    {"input_headers", Role::headers},
    {"header_include_names", Role::header_names},
    {"input_programs", Role::inputs},
    {"kernel_name", Role::name},
    {"kernel_names", Role::names},
    {"global_work_offset", Role::global_offset},
    {"global_work_size", Role::global_size},
    {"local_work_size", Role::local_size},
};

constexpr Role role_of(std::string_view name) {
  for (const auto& [known, role] : roles_by_name)
    if (known == name) return role;
  return Role::none;
}

}  // namespace clrepro::rows

#include "report/export/opencl/arguments.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "format/opencl/opencl.h"
#include "format/text.h"
#include "report/export/literals.h"

namespace clrepro::c {
namespace {

constexpr std::uint64_t most_made = 65536;

std::string_view bare(std::string_view type) { return type.substr(0, type.find_last_not_of(' ') + 1); }

std::string_view property_type(const Function& row) {
  if (row.id == FunctionId::clCreateSubDevices) return "cl_device_partition_property";
  if (row.id == FunctionId::clCreatePipe) return "cl_pipe_properties";
  switch (row.made) {
    case ObjectType::context:
      return "cl_context_properties";
    case ObjectType::queue:
      return "cl_queue_properties";
    case ObjectType::sampler:
      return "cl_sampler_properties";
    case ObjectType::memory:
      return "cl_mem_properties";
    default:
      return "cl_ulong";
  }
}

}  // namespace

std::string kernel_stem(std::string_view name) {
  const std::string word = identifier(name);
  return word.empty() || word == "cl" ? "kernel" : word + "_kernel";
}

std::string ArgumentWriter::item(const Value& value, Names names) {
  if (value.is<Number>()) return constant_name(names, value.number());
  if (value.is<Handle>()) return file_.name(value.id());
  if (const auto* host = value.get<Host>()) return memory_.argument(**host);
  const auto* invalid = value.get<Invalid>();
  if (!invalid) return "NULL";
  // The recorded address may be a good one in this process; the lowest page never is.
  if (!invalid->readable)
    return fmt::format("(void *){:#x}", invalid->address < 4096 ? invalid->address : 0xbad);
  file_.support.insert(Support::junk);
  return "(void *)junk";
}

std::string ArgumentWriter::list(std::string_view type, const Value& value,
                                 const std::function<std::string(const Value&)>& each) {
  std::string items;
  for (const Value& part : value.items()) items += (items.empty() ? "" : ", ") + each(part);
  return fmt::format("({}[]){{{}}}", bare(type), items.empty() ? "0" : items);
}

std::string ArgumentWriter::numbers(const Call& call, const Param& param, const Value& value) {
  const auto number = [&](const Value& part) {
    const auto point = sync_points_.find({call.find(Role::command_buffer).id(), part.number()});
    if (param.role == Role::sync_points && point != sync_points_.end()) return point->second;
    return constant_name(param.names,
                         param.width == 4 ? static_cast<std::uint32_t>(part.number()) : part.number());
  };
  const std::string array = list(param.width == 4 ? "cl_uint" : "size_t", value, number);
  const std::string items = array.substr(array.find('{'));
  if (param.role == Role::image_format) return "&(cl_image_format)" + items;
  if (param.role == Role::sub_range) return "&(cl_buffer_region)" + items;
  return value.items().size() == 1 && param.width == 8 ? "&(size_t)" + items : array;
}

std::string ArgumentWriter::properties(const Function& row, const Value& value) {
  const std::string_view type = property_type(row);
  const auto items = value.items();
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Names names = i % 2 == 0 ? Names::enumerant : property_names(items[i - 1].number());
    text += items[i].is<Number>() ? item(items[i], names) : fmt::format("({}){}", type, item(items[i]));
    text += ", ";
  }
  return fmt::format("({}[]){{{}0}}", type, text);
}

std::string ArgumentWriter::image_desc(const Value& value) {
  constexpr std::array members = {
      "image_type",      "image_width",       "image_height",   "image_depth", "image_array_size",
      "image_row_pitch", "image_slice_pitch", "num_mip_levels", "num_samples", "buffer"};
  const auto items = value.items();
  std::string text =
      fmt::format("&(cl_image_desc){{.image_type = {}",
                  constant_name(Names::enumerant, static_cast<std::uint32_t>(items[0].number())));
  for (std::size_t i = 1; i + 1 < members.size(); ++i)
    if (items[i].number() != 0) text += fmt::format(", .{} = {}", members[i], item(items[i]));
  if (items.back().is<Handle>() || items.back().is<Invalid>())
    text += fmt::format(", .buffer = {}", item(items.back()));
  return text + "}";
}

std::string ArgumentWriter::many(PendingCall& pending, const Param& param, const Value& value) {
  const auto items = value.items();
  const std::uint64_t room = std::max<std::uint64_t>(
      {std::min(pending.call.args[param.count].number(), most_made), items.size(), 1});
  const std::string array = file_.declare(type_name(param.type), fmt::format("{}s", name_of(param.type)),
                                          fmt::format("[{}]", room));
  const auto names = pending.call.find(Role::names).items();
  // Root devices and platforms are found by their names.
  if (pending.call.row().trait == Trait::query) return array;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i >= names.size()) {
      file_.bind(items[i].id(), fmt::format("{}[{}]", array, i), param.type);
    } else if (const std::string variable =
                   file_.define(items[i].id(), param.type, kernel_stem(names[i].text()));
               !variable.empty()) {
      file_.support.insert(Support::kernel_named);
      pending.after.push_back(fmt::format("{}kernel_named({}, {}, {});", variable,
                                          string_literal(names[i].text()), array, items.size()));
    }
  }
  return array;
}

std::string ArgumentWriter::out(const Call& call, const Param& param, const Value& value) {
  if (param.role == Role::host_row_pitch || param.role == Role::host_slice_pitch)
    return "&" + file_.declare("size_t ", param.role == Role::host_row_pitch ? "row_pitch" : "slice_pitch");
  if (param.role == Role::sync_point && value.text().size() == sizeof(cl_uint)) {
    cl_uint recorded = 0;
    std::memcpy(&recorded, value.text().data(), sizeof recorded);
    return "&" + (sync_points_[{call.find(Role::command_buffer).id(), recorded}] =
                      file_.declare("cl_uint ", "sync_point"));
  }
  if (param.count < 0)
    return param.width == 4                  ? "&(cl_uint){0}"
           : param.role == Role::answer_size ? "&(size_t){0}"
                                             : "&(cl_ulong){0}";
  if (call.function == FunctionId::clGetProgramInfo &&
      call.find(Role::query).number() == CL_PROGRAM_BINARIES) {
    const List devices(std::clamp<std::uint64_t>(call.args[param.count].number() / 8, 1, 64));
    return list("void *", devices, [](const Value&) { return "malloc(1 << 28)"; });
  }
  if (!std::exchange(has_answer_, true))
    file_.globals += fmt::format("static cl_ulong answer[{}];\n", (lookahead_.longest_answer + 7) / 8);
  return param.width == 1 ? "answer" : "(void *)answer";
}

std::string ArgumentWriter::text(PendingCall& pending, const Param& param, const Value& value) {
  const auto plain = [&](const Value& part) { return item(part); };
  if (param.kind == Kind::status_out && (!pending.call.failed() || !value.is<Null>())) {
    file_.body->uses_status = true;
    return "&status";
  }
  if (value.is<Null>() || value.is<Invalid>()) return item(value);
  switch (param.kind) {
    case Kind::number:
      return constant_name(param.names,
                           param.width == 4 ? static_cast<std::uint32_t>(value.number()) : value.number());
    case Kind::handle:
      return fmt::format("{}{}", file_.fits(value.id(), param.type) ? "" : "(void *)", item(value));
    case Kind::host:
      return item(value);
    case Kind::handles:
      if (value.items().size() == 1 && value.items()[0].is<Handle>() && item(value.items()[0]) != "NULL" &&
          file_.fits(value.items()[0].id(), param.type))
        return "&" + item(value.items()[0]);
      return list(type_name(param.type), value, [&](const Value& part) {
        return (file_.fits(part.id(), param.type) ? "" : "(void *)") + item(part);
      });
    case Kind::makes: {
      const std::string name = file_.declare(type_name(param.type), std::string(name_of(param.type)));
      file_.bind(value.id(), name, param.type);
      return "&" + name;
    }
    case Kind::makes_many:
      return many(pending, param, value);
    case Kind::numbers:
    case Kind::lengths:
      return numbers(pending.call, param, value);
    case Kind::properties:
      return properties(pending.call.row(), value);
    case Kind::image_desc:
      return image_desc(value);
    case Kind::text:
      return string_literal(value.text());
    case Kind::texts:
      return list("const char *", value, [&](const Value& part) {
        return part.is<Bytes>() ? string_literal(part.text()) : item(part);
      });
    case Kind::sources: {
      const bool binary = param.role == Role::binary;
      return list(binary ? "const unsigned char *" : "const char *", value, [&](const Value& part) {
        if (part.is<Null>() || part.is<Invalid>()) return item(part);
        return binary ? file_.loaded(part, "data/binary") : file_.loaded(part, "kernels", ".cl");
      });
    }
    case Kind::argument:
      if (value.is<Handle>()) return item(value) == "NULL" ? "&(cl_mem){NULL}" : "&" + item(value);
      [[fallthrough]];
    case Kind::bytes:
      return param.role == Role::intermediate ? file_.loaded(value, "kernels", ".spv") : memory_.bytes(value);
    case Kind::pointers:
      // A number is an offset into a native kernel's arguments.
      return list(param.access == Access::releases ? "void *" : "const void *", value,
                  [&](const Value& part) {
                    const auto native = pending.call.row().find(Kind::bytes);
                    return native && part.is<Number>()
                               ? fmt::format("(char *){} + {}", pending.args[*native], item(part))
                               : "(void *)(" + plain(part) + ")";
                  });
    case Kind::out:
      return out(pending.call, param, value);
    case Kind::callback:
      return callback_name(pending.call, param, value.id());
    default:
      return "&(int){0}";  // user data, which the callbacks here do not read
  }
}

void ArgumentWriter::complete(PendingCall& pending) {
  const Function& row = pending.call.row();
  for (std::size_t i = 0; i < row.arity; ++i)
    if (pending.args[i].empty()) pending.args[i] = text(pending, row.params[i], pending.call.args[i]);
}

}  // namespace clrepro::c

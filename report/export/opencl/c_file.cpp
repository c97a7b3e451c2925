#include "report/export/opencl/c_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "report/export/literals.h"

namespace clrepro::c {
namespace {

/// Stands for the device of a trace that describes none.
const Device& device_of(const Trace& trace) {
  static const Device any{.platform = ObjectId{~0ULL - 1}, .device = ObjectId{~0ULL}};
  const Device* const recorded = trace.metadata.device();
  return recorded && recorded->device != ObjectId{} ? *recorded : any;
}

}  // namespace

void Body::add(const std::string& statement) { text += wrapped(statement); }

void Body::add(const Body& other) {
  text += other.text;
  uses_status |= other.uses_status;
}

void Body::add_block(const std::string& head, const Body& inside) {
  add(head + " {");
  std::istringstream lines(inside.text);
  for (std::string line; std::getline(lines, line);) text += "  " + line + "\n";
  add("}");
  uses_status |= inside.uses_status;
}

std::string Body::braced() const {
  return text.empty() ? "{}\n" : fmt::format("{{\n{}{}}}\n", uses_status ? "  cl_int status;\n" : "", text);
}

std::string_view type_name(ObjectType type) {
  constexpr std::array<std::string_view, 13> names = {
      "void *",  "cl_platform_id ", "cl_device_id ", "cl_context ", "cl_command_queue ",
      "cl_mem ", "cl_sampler ",     "cl_program ",   "cl_kernel ",  "cl_event ",
      "void *",  "char *",          "char *"};
  return names.at(static_cast<std::size_t>(type));
}

std::string CFile::fresh_name(const std::string& stem) {
  const std::size_t count = ++stems_[stem];
  return count == 1 ? stem : stem + std::to_string(count);
}

std::string CFile::declare(std::string_view type, const std::string& stem, std::string_view suffix) {
  std::string name = fresh_name(stem);
  if (style.globals)
    globals += fmt::format("static {}{}{};\n", type, name, suffix);
  else
    add(fmt::format("{}{}{} = {};", type, name, suffix,
                    !suffix.empty()       ? "{0}"
                    : type == "cl_event " ? "NULL"
                                          : "0"));
  return name;
}

std::string CFile::define(ObjectId id, ObjectType type, const std::string& stem) {
  if (id == ObjectId{} || (style.needed && !style.needed->contains(id))) return "";
  // A trace that makes one id twice must not leave the first variable unused.
  if (knows(id) && !style.globals) return "";
  bind(id, style.globals ? declare(type_name(type), stem) : fresh_name(stem), type);
  return fmt::format("{}{} = ", style.globals ? "" : type_name(type), names_[id].first);
}

bool CFile::fits(ObjectId id, ObjectType type) { return name(id) == "NULL" || names_.at(id).second == type; }

void CFile::find_device(const Device& device) {
  support.insert(Support::find_device);
  mentioned.insert(device.device);
  const std::string variable = define(device.device, ObjectType::device, "device");
  prologue.add(fmt::format("{}find_device({}, {});", variable, string_literal(device.platform_name),
                           string_literal(device.name)));
}

void CFile::find_platform(const Device& device) {
  Device sample = device;
  if (sample.device == ObjectId{}) sample.device = ObjectId{~static_cast<std::uint64_t>(device.platform)};
  if (!knows(sample.device)) find_device(sample);
  Body* const current = std::exchange(body, &prologue);
  const std::string platform = declare(type_name(ObjectType::platform), "platform");
  bind(device.platform, platform, ObjectType::platform);
  add(fmt::format("CHECK(clGetDeviceInfo({}, CL_DEVICE_PLATFORM, sizeof {}, &{}, NULL));",
                  name(sample.device), platform, platform));
  body = current;
}

std::string CFile::name(ObjectId id) {
  if (id == ObjectId{}) return "NULL";
  if (!knows(id)) {
    const Device& first = device_of(trace);
    const auto& all = trace.metadata.devices;
    const auto other =
        std::ranges::find_if(all, [&](auto& device) { return device.device == id || device.platform == id; });
    const bool is_first = first.device == id || first.platform == id;
    if (!is_first && other == all.end()) return "NULL";
    const Device& device = is_first ? first : *other;
    device.device == id ? find_device(device) : find_platform(device);
  }
  mentioned.insert(id);
  return names_.at(id).first;
}

std::string CFile::main_device() { return name(device_of(trace).device); }
std::string CFile::main_platform() { return name(device_of(trace).platform); }

std::string CFile::file_for(const Value& data, const std::string& stem, const std::string& ending) {
  std::string key = fmt::format("{} {} {}", ending, data.data_size(), data.text());
  if (const auto* blob = data.get<Blob>())
    key.append(reinterpret_cast<const char*>(blob->chunks.data()), blob->chunks.size() * sizeof(ChunkId));
  std::string& name = file_names_[key];
  if (name.empty()) {
    name = fresh_name(stem) + ending;
    files[name] = data;
  }
  support.insert(Support::load);
  return string_literal(name);
}

std::string CFile::loaded(const Value& data, const std::string& stem, const std::string& ending) {
  return fmt::format("load(calloc(1, {}), {}, {})", data.data_size() + 1, data.data_size(),
                     file_for(data, stem, ending));
}

}  // namespace clrepro::c

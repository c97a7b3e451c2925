#include "model/state/step_printer.h"

#include <fmt/format.h>

#include <cstring>

#include "format/text.h"
#include "model/memory/memory_types.h"
#include "model/memory/tensors.h"

namespace clrepro {
namespace {

constexpr std::size_t most_items_shown = 16;

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 400;
  return fmt::format("\"{}\"{}", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

/// Words as numbers, text as text, and anything else in hexadecimal.
std::string bytes_text(std::string_view bytes) {
  if (bytes.size() > 4 && bytes.back() == '\0' &&
      printable(bytes.substr(0, bytes.size() - 1)).size() == bytes.size() - 1)
    return in_quotes(bytes.substr(0, bytes.size() - 1));
  if (bytes.size() == 1 || bytes.size() == 2 || bytes.size() == 4 || bytes.size() == 8) {
    std::uint64_t number = 0;
    std::memcpy(&number, bytes.data(), bytes.size());
    return number < (1U << 24) ? std::to_string(number) : fmt::format("{:#x}", number);
  }
  if (bytes.size() > 32) return fmt::format("<{}>", human_size(bytes.size()));
  std::string text = "<";
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text + ">";
}

std::string host_text(const HostRange& range) {
  std::string text = fmt::format("block{}", static_cast<std::uint64_t>(range.block));
  if (range.offset + range.extent.start != 0) text += fmt::format("+{}", range.offset + range.extent.start);
  if (range.extent.packed_size() != 0) text += fmt::format("<{}>", human_size(range.extent.packed_size()));
  return text;
}

}  // namespace

void StepPrinter::see(const Step& step) {
  state_.forget_long_dead(steps_);
  state_.apply(steps_++, step);
}

std::string StepPrinter::object_text(ObjectId id, ObjectType type) const {
  if (const Object* object = state_.object(id)) type = object->type;
  const std::string text = fmt::format("{}{}", name_of(type), static_cast<std::uint64_t>(id));
  const Kernel* kernel = state_.kernel(id);
  return kernel ? fmt::format("{} `{}`", text, printable(kernel->name.substr(0, 200))) : text;
}

std::string StepPrinter::value_text(const Value& value, const Param& param) const {
  if (value.is<Number>()) return constant_name(param.names, value.number());
  if (value.is<Handle>()) {
    const bool is_memory = param.kind == Kind::argument || param.kind == Kind::image_desc;
    return object_text(value.id(), is_memory ? ObjectType::memory : param.type);
  }
  if (const auto* invalid = value.get<Invalid>()) return fmt::format("invalid({:#x})", invalid->address);
  if (value.is<Out>()) return "&out";
  if (value.is<Callback>()) return fmt::format("callback{}", static_cast<std::uint64_t>(value.id()));
  if (const auto* host = value.get<Host>()) return host_text(**host);
  if (value.is<Blob>() || (value.is<Bytes>() && param.kind == Kind::sources))
    return fmt::format("<{}>", human_size(value.data_size()));
  if (value.is<Bytes>())
    return param.kind == Kind::text || param.kind == Kind::texts ? in_quotes(value.text())
                                                                 : bytes_text(value.text());
  if (!value.is<List>()) return "NULL";

  const auto items = value.items();
  std::string text = "{";
  for (std::size_t i = 0; i < std::min(items.size(), most_items_shown); ++i) {
    Param item = param;
    if (param.kind == Kind::image_desc && i == 0) item.names = Names::enumerant;
    if (param.kind == Kind::properties)
      item.names = i % 2 == 0 ? Names::enumerant : property_names(items[i - 1].number());
    text += (i == 0 ? "" : ", ") + value_text(items[i], item);
  }
  return text + (items.size() > most_items_shown ? ", ...}" : "}");
}

std::string StepPrinter::line(const Step& step) const {
  if (const auto* begin = std::get_if<CallbackBegin>(&step))
    return fmt::format("callback{} begins{}", static_cast<std::uint64_t>(begin->callback),
                       begin->message.empty() ? "" : ": " + in_quotes(begin->message));
  if (const auto* write = std::get_if<HostWrite>(&step)) return "the host writes " + host_text(*write->range);
  if (const auto* read = std::get_if<Readback>(&step))
    return fmt::format("call {} has read {}", read->call, host_text(*read->range));
  const auto* call = std::get_if<Call>(&step);
  if (!call) return std::holds_alternative<CallEnd>(step) ? "the call returns" : "the callback ends";

  const Function& row = call->row();
  std::string text =
      call->result.is<Null>() || call->failed() ? "" : object_text(call->result.id(), row.made) + " = ";
  text += row.name;
  text += '(';
  for (std::size_t i = 0; i < row.arity; ++i) {
    if (row.params[i].kind == Kind::status_out) continue;
    if (row.params[i].role == Role::tensors) {
      for (const Tensor& tensor : tensors_of(*call))
        text += fmt::format(", tensor at {:#x}=({})", tensor.address, describe(tensor));
      continue;
    }
    const std::string numbers = types_ ? types_->values_text(state_, *call, i) : "";
    const bool shows_both = numbers.empty() || call->args[i].is<Host>();
    if (i > 0) text += ", ";
    text += row.params[i].name;
    text += '=';
    if (shows_both) text += value_text(call->args[i], row.params[i]);
    text += numbers;
  }
  text += ')';
  if (call->failed()) text += " -> " + status_name(*call);
  if (!call->status) text += " -> never returned";
  return text;
}

}  // namespace clrepro

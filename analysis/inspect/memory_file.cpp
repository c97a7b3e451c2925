#include "analysis/inspect/memory_file.h"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <tuple>

#include "analysis/inspect/inspect_text.h"
#include "base/files.h"
#include "base/text.h"
#include "model/memory/numbers.h"
#include "model/memory/rounding.h"

namespace clrepro {
namespace {

std::string ending_of(const std::filesystem::path& path) {
  std::string ending = path.extension().string();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return ending;
}

std::uint64_t values_in(const Inspected& shown) { return shown.size / shown.element.size / shown.lanes; }

bool fits(const Triple& shape, const Inspected& shown) {
  const std::uint64_t values = values_in(shown);
  return values % shape[0] == 0 && values / shape[0] % shape[1] == 0 &&
         values / shape[0] / shape[1] == shape[2];
}

/// For the types that NumPy lacks.
std::string as_floats(std::string_view bytes, ElementType type) {
  std::vector<float> numbers(bytes.size() / type.size);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = static_cast<float>(number_at(&bytes[i * type.size], type));
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)};
}

/// Version 1.0 of NumPy's format.
std::string npy_file(const Inspected& shown, const std::optional<Triple>& shape) {
  using enum ElementType::Sort;
  ElementType type = shown.element;
  std::string data = shown.bytes()->substr(0, values_in(shown) * shown.lanes * type.size);
  const auto ordered =
      !shape && shown.is_whole_tensor() ? in_row_order(*shown.tensor, *shown.bytes()) : std::nullopt;
  if (ordered) data = *ordered;
  if (type.layout != ElementType::Layout::standard)
    data = as_floats(data, std::exchange(type, {floating, 4}));
  const char sort = type.sort == floating                                         ? 'f'
                    : type.sort == signed_integer || type.sort == signed_fraction ? 'i'
                                                                                  : 'u';
  std::string sizes =
      shape ? fmt::format("{}, {},", (*shape)[1], (*shape)[0]) : fmt::format("{},", values_in(shown));
  if (shape && (*shape)[2] > 1) sizes = fmt::format("{}, {}", (*shape)[2], sizes);
  if (shown.lanes > 1) sizes += fmt::format(" {},", shown.lanes);
  if (ordered)
    sizes = fmt::format("{}{}", fmt::join(shown.tensor->sizes, ", "), shown.tensor->sizes.empty() ? "" : ",");
  constexpr std::size_t header_size = 182;  // the data then begins at a multiple of 64
  const std::string header =
      fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({})}}", sort, type.size, sizes);
  return fmt::format("\x93NUMPY\1{0}{1}{0}{2:{3}}\n", '\0', static_cast<char>(header_size), header,
                     header_size - 1) +
         data;
}

void write_png(const Picture& picture, const std::filesystem::path& path) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(picture.width),
                  .height = static_cast<png_uint_32>(picture.height),
                  .format = PNG_FORMAT_RGB};
  if (png_image_write_to_file(&image, path.string().c_str(), 0, picture.rgb.data(), 0, nullptr) == 0)
    throw Error(
        fmt::format("cannot write a picture of {} x {}: {}", picture.width, picture.height, +image.message));
}

/// The lanes that give red, green and blue.
std::array<std::size_t, 3> colour_lanes(const Inspected& shown) {
  if (shown.lanes < 3) return {0, shown.lanes - 1, shown.lanes - 1};
  std::array<std::size_t, 3> lanes = {0, 1, 2};
  for (std::size_t i = 0; i < lanes.size(); ++i)
    if (const std::size_t lane = shown.channels.find("RGB"[i]); lane < shown.lanes) lanes[i] = lane;
  return lanes;
}

std::pair<double, double> range_drawn(const Inspected& shown, std::string_view bytes) {
  const ElementType type = shown.element;
  if (type.sort == ElementType::Sort::unsigned_fraction) return {0, (1U << 8 * type.size) - 1};
  if (name_of(type) == "uchar") return {0, 255};
  const Statistics found = statistics_of(bytes, type);
  if (!found.least) return {0, 1};
  return {number_at(&bytes[*found.least * type.size], type),
          number_at(&bytes[*found.greatest * type.size], type)};
}

const Inspected& memory_to_write(const Inspection& inspection) {
  std::vector<const Inspected*> memory;
  std::vector<const Inspected*> changed;
  std::string choices;
  for (const Inspected& shown : inspection.arguments) {
    if (!shown.is_memory()) continue;
    memory.push_back(&shown);
    if (shown.before && shown.after && shown.before != shown.after) changed.push_back(&shown);
    choices += fmt::format("{}--arg {}{} ({})", choices.empty() ? "" : ", ", shown.index,
                           shown.member ? fmt::format(" --member {}", *shown.member) : "",
                           shown.tensor ? describe(*shown.tensor) : declaration_of(shown));
  }
  if (memory.empty())
    throw Error("there is no memory to write here; name some with --arg I or --object NAME");
  if (memory.size() > 1 && changed.size() != 1) throw Error("say which memory to write: " + choices);
  return memory.size() == 1 ? *memory.front() : *changed.front();
}

}  // namespace

Triple parse_shape(const std::string& text) {
  Triple shape = {0, 0, 1};
  const char* at = text.data();
  const char* const end = at + text.size();
  for (std::uint64_t& size : shape) {
    at = std::from_chars(at, end, size).ptr;
    if (at == end && std::ranges::count(shape, 0) == 0) return shape;
    if (end - at < 2 || (*at != 'x' && *at != 'X')) break;
    ++at;
  }
  throw Error(
      fmt::format("--shape {} is no shape; write the width and the height, as in 640x480", printable(text)));
}

std::optional<Triple> natural_shape(const Inspection& inspection, const Inspected& shown) {
  Triple shape = shown.image ? shown.image->region : inspection.global_size;
  if (!shown.image && shape[1] <= 1) return std::nullopt;
  for (std::uint64_t& size : shape) size = std::max<std::uint64_t>(size, 1);
  return fits(shape, shown) ? std::optional(shape) : std::nullopt;
}

Picture picture_of(const Inspected& shown, std::string_view bytes, const Triple& shape) {
  Picture picture{shape[0], shape[1] * shape[2]};
  const auto [low, high] = range_drawn(shown, bytes);
  const auto lanes = colour_lanes(shown);
  for (std::uint64_t pixel = 0; pixel < picture.width * picture.height; ++pixel) {
    std::string colour;
    for (const std::size_t lane : lanes) {
      const double number =
          number_at(&bytes[(pixel * shown.lanes + lane) * shown.element.size], shown.element);
      if (!std::isfinite(number)) {
        colour.assign(std::isnan(number) ? "\xff\0\xff" : number > 0 ? "\xff\0\0" : "\0\0\xff", 3);
        break;
      }
      // Halves, since the range itself may be too large for a double.
      colour += static_cast<char>(
          high > low ? std::lround((number / 2 - low / 2) / (high / 2 - low / 2) * 255) : 0);
    }
    picture.rgb += colour;
  }
  return picture;
}

void check_memory_file(const std::filesystem::path& path) {
  if (const std::string ending = ending_of(path); ending != ".npy" && ending != ".png" && ending != ".bin")
    throw Error(fmt::format("-o {} must end in .npy, .png or .bin", printable(path.string())));
}

const Inspected& write_memory_file(const Inspection& inspection, std::optional<Triple> shape,
                                   const std::filesystem::path& path) {
  const Inspected& shown = memory_to_write(inspection);
  if (!shown.bytes()) throw Error(fmt::format("{} cannot be written: {}", shown.object, shown.remark));
  if (shape && !fits(*shape, shown))
    throw Error(
        fmt::format("--shape does not fit {}, which holds {} of type {}{}; --as gives it another type",
                    shown.object, counted(values_in(shown), "value", "values"), name_of(shown.element),
                    shown.lanes > 1 ? std::to_string(shown.lanes) : ""));
  if (!shape) shape = natural_shape(inspection, shown);
  const std::string ending = ending_of(path);
  if (ending == ".png" && !shape)
    throw Error(fmt::format("a picture needs --shape WxH; {} holds {}", shown.object,
                            counted(values_in(shown), "value", "values")));
  ReplacingFile file(path);
  if (ending == ".png")
    write_png(picture_of(shown, *shown.bytes(), *shape), file.path());
  else
    write_file(file.path(), ending == ".npy" ? npy_file(shown, shape) : *shown.bytes());
  file.commit();
  return shown;
}

}  // namespace clrepro

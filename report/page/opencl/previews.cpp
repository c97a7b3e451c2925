#include "report/page/previews.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/inspect/inspect.h"
#include "format/opencl/opencl.h"
#include "format/text.h"
#include "model/api.h"
#include "model/memory/memory_types.h"
#include "model/memory/numbers.h"
#include "model/memory/rounding.h"
#include "model/state/state.h"

namespace clrepro {
namespace {

constexpr std::size_t most_previews = 18;
constexpr std::uint64_t head_size = 128;
constexpr std::uint64_t most_samples = 128;
constexpr std::uint64_t sample_size = 8;
constexpr std::uint64_t longest_side = 128;
constexpr std::uint64_t largest_sampled = 64 << 20;

/// Normalized types come out from 0 to 1.
double component(const char* bytes, ElementType type) {
  const double number = number_at(bytes, type);
  return type.sort == ElementType::Sort::unsigned_fraction ? number / ((1 << 8 * type.size) - 1) : number;
}

/// Draws nothing for formats that pack their channels into one word.
void draw_image(Preview& preview, std::string_view bytes, const Extent& extent, const Call& creation) {
  const auto [order, type, unused] = triple_of(creation.find(Role::image_format));
  const ImageShape image = api_of(creation).shape_of(creation).image.value_or(ImageShape{});
  const std::uint64_t pixel = image.pixel;
  const std::uint64_t part = image.element.size;
  if (image.element.sort == ElementType::Sort::unknown || extent.width < pixel ||
      extent.width * extent.rows > bytes.size())
    return;
  const std::uint64_t width = extent.width / pixel;
  const std::uint64_t channels = pixel / part;
  const std::uint64_t stride = (std::max(width, extent.rows) + longest_side - 1) / longest_side;
  const std::string_view places = channels == 1                           ? "000"
                                  : channels == 2                         ? "011"
                                  : order == CL_BGRA || order == CL_sBGRA ? "210"
                                  : order == CL_ARGB                      ? "123"
                                  : order == CL_ABGR                      ? "321"
                                                                          : "012";
  std::vector<double> colours;
  for (std::uint64_t y = 0; y < extent.rows; y += stride)
    for (std::uint64_t x = 0; x < width; x += stride)
      for (const char place : places) {
        const std::uint64_t channel = std::min<std::uint64_t>(place - '0', channels - 1);
        const double value = component(&bytes[y * extent.width + x * pixel + channel * part], image.element);
        colours.push_back(std::isfinite(value) ? value : 0);
      }
  if (colours.empty()) return;
  const double low = std::min(0.0, std::ranges::min(colours));
  const double high = std::max(1.0, std::ranges::max(colours));
  for (const double colour : colours)
    preview.samples += static_cast<char>(std::lround((colour - low) / (high - low) * 255));
  preview.width = (width + stride - 1) / stride;
  preview.format = fmt::format("{} x {}, {}, {}", width, extent.rows, constant_name(Names::enumerant, order),
                               constant_name(Names::enumerant, type));
}

ObjectId memory_of(const Call& call) {
  return (call.row().made == ObjectType::memory ? call.result : call.find(Role::memory)).id();
}

struct PreviewSource {
  Preview preview;
  const HostRange* range = nullptr;
};

/// The roots of the memory that the outcome's calls use.
std::set<ObjectId> roots_at_failure(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  std::set<ObjectId> roots;
  std::uint64_t number = 0;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    // The call in which the host met a kernel's failure is a bystander.
    if (number++ != (outcome.launch ? outcome.launch : outcome.call)) return;
    for (const MemoryUse& use : state.uses(call))
      if (const Memory* memory = state.memory(use.object)) roots.insert(memory->root);
  });
  return roots;
}

std::string samples_of(const std::string& bytes) {
  if (bytes.size() <= most_samples * sample_size) return bytes;
  std::string samples;
  for (std::uint64_t i = 0; i < most_samples; ++i)
    samples.append(bytes, i * (bytes.size() / sample_size) / most_samples * sample_size, sample_size);
  return samples;
}

}  // namespace

std::vector<Preview> previews_of(const Trace& trace) {
  std::map<std::pair<ObjectId, bool>, PreviewSource> last;
  const State state = state_of(trace);
  const Outcome& outcome = trace.metadata.outcome;
  const std::set<ObjectId> roots = roots_at_failure(trace);
  const std::uint64_t end = (outcome.launch ? outcome.launch : outcome.call).value_or(UINT64_MAX);
  std::vector<ObjectId> objects;  // of each call
  const auto note = [&](ObjectId object, std::uint64_t call, bool read_back, const HostRange& range) {
    const std::uint64_t size = range.contents.data_size();
    const Memory* memory = state.memory(object);
    if (!memory || size == 0 || size > largest_sampled) return;
    if (outcome.failed() && (call > end || !roots.contains(memory->root))) return;
    // Such a trace holds the values that the driver should have given.
    if (read_back && outcome.kind() == OutcomeKind::wrong_result) return;
    // A few bytes patched in say less than the contents that they change.
    PreviewSource& sighting = last[{object, read_back}];
    if (size * 8 >= sighting.preview.size) sighting = {{object, call, read_back, size}, &range};
  };
  for (const auto& step : trace.steps) {
    if (const auto* read = std::get_if<Readback>(step.get());
        read && read->kept && read->call < objects.size())
      note(objects[read->call], read->call, true, *read->range);
    const auto* call = std::get_if<Call>(step.get());
    if (!call) continue;
    objects.push_back(memory_of(*call));
    for (const Value& arg : call->args)
      if (const auto* host = arg.get<Host>()) note(objects.back(), objects.size() - 1, false, **host);
  }

  std::vector<PreviewSource> chosen;
  chosen.reserve(last.size());
  for (const auto& [key, sighting] : last) chosen.push_back(sighting);
  std::ranges::sort(chosen, std::ranges::greater(),
                    [](const PreviewSource& sighting) { return sighting.preview.call; });
  chosen.resize(std::min(chosen.size(), most_previews));
  MemoryTypes types(*trace.store);
  types.learn(trace, end);
  std::vector<Preview> previews;
  for (auto& [preview, range] : chosen) {
    const std::string bytes = trace.store->read(range->contents);
    const ElementType type = types.of(state, preview.object).element;
    preview.name = object_name(state, preview.object);
    preview.type = type.sort == ElementType::Sort::unknown ? "" : name_of(type);
    preview.head = bytes.substr(0, head_size);
    if (const Call* creation = maker_of(trace, state, preview.object);
        creation && creation->meaning() == Meaning::make_image)
      draw_image(preview, bytes, range->extent, *creation);
    if (preview.format.empty()) preview.samples = samples_of(bytes);
    previews.push_back(std::move(preview));
  }
  return previews;
}

}  // namespace clrepro

#include "capture/opencl/properties.h"

#include <algorithm>

#include "base/probe.h"
#include "capture/opencl/recording.h"

namespace clrepro::layer {
namespace {

constexpr Word device_handle_list = 0x2051;

/// What ends the values of a key that has several.
std::optional<Word> end_of_values(Word key) {
  constexpr Word partition_by_names = 0x4052;
  if (key == CL_DEVICE_PARTITION_BY_COUNTS || key == device_handle_list) return 0;
  return key == partition_by_names ? std::optional<Word>(~Native{0}) : std::nullopt;
}

/// Whether its value is a pointer or a handle of another API, which would mean nothing in a replay.
bool is_foreign(Word key) {
  constexpr Word first_external_memory = 0x2060;
  constexpr Word last_external_memory = 0x2070;
  constexpr Word va_api_display = 0x4097;
  constexpr std::array<Word, 8> direct3d_devices = {0x4014, 0x401D, 0x2025, 0x2026,
                                                    0x2027, 0x4026, 0x4072, 0x4073};
  return std::ranges::count(direct3d_devices, key) != 0 || key == va_api_display ||
         key == CL_PRINTF_CALLBACK_ARM || (key >= CL_GL_CONTEXT_KHR && key <= CL_CGL_SHAREGROUP_KHR) ||
         key == device_handle_list || (key >= first_external_memory && key <= last_external_memory);
}

}  // namespace

std::optional<std::vector<Word>> read_properties(const Invocation& call) {
  const std::size_t position = *call.row.find(Kind::properties);
  const std::size_t size = call.row.item_size(position);
  Word address = call.words[position];
  constexpr std::size_t most_words = 1024;
  std::vector<Word> words;
  const auto take = [&] {
    if (words.size() == most_words || !readable(address, size)) return false;
    words.push_back(item_at(std::exchange(address, address + size), size, 0));
    return true;
  };
  while (take()) {
    const Word key = words.back();
    if (key == 0) {
      words.pop_back();
      return words;
    }
    const std::size_t before = words.size() - 1;
    const auto end = end_of_values(key);
    while (take() && end && words.back() != end) {
    }
    // Applications often leave out the final zero behind a list that ends in one.
    if (key == CL_DEVICE_PARTITION_BY_COUNTS) return words;
    if (is_foreign(key)) words.resize(before);
  }
  return std::nullopt;
}

Word property_value(const Invocation& call, Word key) {
  const auto words = call.get(Kind::properties) != 0 ? read_properties(call).value_or(std::vector<Word>())
                                                     : std::vector<Word>();
  for (std::size_t i = 0; i + 1 < words.size(); i += 2)
    if (words[i] == key) return words[i + 1];
  return 0;
}

}  // namespace clrepro::layer

#include "report/export/opencl/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

namespace clrepro::c {
namespace {

bool looks_like_float(std::uint32_t word) {
  const float size = std::abs(std::bit_cast<float>(word));
  return word == 0 || (size >= 1e-7F && size <= 1e9F);
}

std::string float_literal(std::uint32_t word) {
  const std::string shortest = fmt::format("{}", std::bit_cast<float>(word));
  return shortest + (shortest.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

}  // namespace

Words::Words(std::string_view bytes) {
  std::vector<std::uint32_t> words(bytes.size() % 4 == 0 ? bytes.size() / 4 : 0);
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), bytes.size());
  const auto small = [](std::uint32_t word) { return word + (1U << 24) < (2U << 24); };
  const auto add = [&](const std::string& value) { values += (count++ == 0 ? "" : ", ") + value; };
  if (words.empty()) {
    type = "cl_uchar";
    for (const char byte : bytes) add(std::to_string(static_cast<unsigned char>(byte)));
    if (bytes.empty()) add("0");
  } else if (std::ranges::all_of(words, small)) {
    type = "cl_int";
    for (const std::uint32_t word : words) add(std::to_string(static_cast<std::int32_t>(word)));
  } else if (std::ranges::all_of(words, looks_like_float)) {
    type = "cl_float";
    for (const std::uint32_t word : words) add(float_literal(word));
  } else {
    type = "cl_uint";
    for (const std::uint32_t word : words) add(word < 10 ? std::to_string(word) : fmt::format("{:#x}", word));
  }
}

std::string Words::pointer() const {
  return count == 1 ? fmt::format("&({}){{{}}}", type, values) : fmt::format("({}[]){{{}}}", type, values);
}

}  // namespace clrepro::c

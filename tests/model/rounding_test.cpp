#include "model/memory/rounding.h"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

namespace clrepro {
namespace {

template <class T>
std::string bytes_of(const std::vector<T>& numbers) {
  std::string bytes(numbers.size() * sizeof(T), '\0');
  std::memcpy(bytes.data(), numbers.data(), bytes.size());
  return bytes;
}

template <class T>
bool passes_as(const char* type, const std::vector<T>& expected, const std::vector<T>& seen) {
  std::string accepted = bytes_of(expected);
  accept_rounding(accepted, bytes_of(seen), source::element_named(type));
  return accepted == bytes_of(seen);
}

TEST(Rounding, ExcusesFloatsButNeverIntegers) {
  EXPECT_TRUE(passes_as<float>("float", {1, 2}, {1.00001F, 2}));
  EXPECT_TRUE(passes_as<float>("float4", {100, 0}, {100, 1e-5F}));
  EXPECT_TRUE(passes_as<double>("double", {1, 2}, {1 + 1e-13, 2}));
  EXPECT_TRUE(passes_as<std::uint16_t>("half", {0x3c00}, {0x3c01}));
  EXPECT_FALSE(passes_as<float>("float", {1, 2}, {1.01F, 2}));
  EXPECT_FALSE(passes_as<float>("float", {1, 100}, {2, 100}));
  EXPECT_FALSE(passes_as<float>("float", {1, 3e38F}, {2, 3e38F}));
  EXPECT_FALSE(passes_as<float>("no_such_type", {1}, {1.00001F}));
  EXPECT_FALSE(passes_as<int>("int", {-1, 0}, {-2, 0}));
}

TEST(Rounding, NamesTheFirstDifferenceByItsType) {
  EXPECT_EQ(describe_difference(bytes_of<int>({5, 6}), bytes_of<int>({5, 7}), 8, {}),
            "the word at byte 12 is 7, not 6");
  EXPECT_EQ(
      describe_difference(bytes_of<float>({1}), bytes_of<float>({2.5}), 0, source::element_named("float")),
      "the float at byte 0 is 2.5, not 1");
}

}  // namespace
}  // namespace clrepro

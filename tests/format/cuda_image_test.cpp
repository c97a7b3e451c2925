#include <gtest/gtest.h>

#include <cstring>

#include "format/cuda/image.h"

namespace clrepro::cuda {
namespace {

template <class Number>
void put(std::string& bytes, std::size_t at, Number number) {
  std::memcpy(&bytes[at], &number, sizeof number);
}

std::string entry(std::uint16_t kind, std::uint32_t architecture, std::uint64_t flags = 0x11) {
  std::string bytes(64 + 24, 'x');
  put(bytes, 0, kind);
  put(bytes, 4, std::uint32_t{64});
  put(bytes, 8, std::uint64_t{24});
  put(bytes, 28, architecture);
  put(bytes, 40, flags);
  return bytes;
}

std::string fatbin(const std::string& entries) {
  std::string bytes = std::string(16, '\0') + entries;
  put(bytes, 0, std::uint32_t{0xBA55ED50});
  put(bytes, 6, std::uint16_t{16});
  put(bytes, 8, std::uint64_t{entries.size()});
  return bytes;
}

TEST(CudaImage, AFatbinListsItsPartsAndCanBeCutToOne) {
  const std::string whole = fatbin(entry(2, 80) + entry(2, 90) + entry(1, 90));
  const auto parts = parts_of(whole);
  ASSERT_TRUE(parts);
  EXPECT_EQ(describe_parts(*parts), "sm_80, sm_90, PTX for sm_90");
  EXPECT_EQ(fatbin_of(whole, parts->at(1)), fatbin(entry(2, 90)));
}

// The flags are those that nvcc 13.0 writes.
TEST(CudaImage, CodeForOneArchitectureOrFamilyRunsOnlyThere) {
  const std::string whole = fatbin(entry(1, 90, 0x108011) + entry(2, 100, 0x1208011) + entry(8, 90, 0x18011));
  const auto parts = parts_of(whole).value();
  EXPECT_EQ(describe_parts(parts), "sm_100f, PTX for sm_90a");
  EXPECT_TRUE(parts[0].runs_on(90));
  EXPECT_FALSE(parts[0].runs_on(100));
  EXPECT_TRUE(parts[1].runs_on(103));
  EXPECT_FALSE(parts[1].runs_on(120));
}

TEST(CudaImage, EveryCutOfAFatbinIsDamage) {
  const std::string whole = fatbin(entry(2, 80));
  for (std::size_t size = 4; size < whole.size(); ++size)
    EXPECT_FALSE(parts_of(std::string_view(whole).substr(0, size))) << size;
  EXPECT_FALSE(parts_of(fatbin(entry(2, 80).substr(0, 70))));
}

TEST(CudaImage, ACubinEndsWithItsLastTable) {
  std::string cubin(400, '\0');
  put(cubin, 0, std::uint32_t{0x464C457F});
  put(cubin, 40, std::uint64_t{200});
  put(cubin, 48, std::uint32_t{86});
  put(cubin, 60, std::uint16_t{2});
  EXPECT_EQ(image_size(cubin.data(), [&](std::uint64_t size) { return size <= cubin.size(); }), 328);
  EXPECT_EQ(describe_parts(*parts_of(cubin)), "sm_86");
  put(cubin, 40, ~std::uint64_t{0} - 20);
  EXPECT_FALSE(parts_of(cubin));
}

TEST(CudaImage, PtxMustHaveItsEnd) {
  const std::string text = ".version 8.0\n.target sm_90a\n";
  EXPECT_FALSE(parts_of(text));
  EXPECT_EQ(describe_parts(*parts_of(text + '\0')), "PTX for sm_90");
}

}  // namespace
}  // namespace clrepro::cuda

// Any bytes as a fatbin, a cubin or PTX: no part lies outside them, and a fatbin cut to one part has that
// part.
#include <cstdlib>

#include "format/cuda/cubin_lines.h"
#include "format/cuda/image.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace clrepro::cuda;
  const std::string_view image(reinterpret_cast<const char*>(data), size);
  line_in_cubin(image, "tally", size % 512);
  for (const CubinKernel& kernel : kernels_of_cubin(image))
    if (kernel.code.begin() < image.begin() || kernel.code.end() > image.end()) std::abort();
  const auto parts = parts_of(image);
  if (!parts) return 0;
  describe_parts(*parts);
  for (const ImagePart& part : *parts)
    if (part.bytes.begin() < image.begin() || part.bytes.end() > image.end()) std::abort();
  if (file_ending(image) != "fatbin" || parts->empty()) return 0;
  const std::string cut = fatbin_of(image, parts->back());
  if (parts_of(cut).value().at(0).bytes != parts->back().bytes) std::abort();
  const std::string refilled = fatbin_with_contents(image, parts->back(), "8 bytes.");
  if (contents_of(parts_of(refilled).value().at(0)).bytes != "8 bytes.") std::abort();
  return 0;
}

#include "model/objects.h"

namespace clrepro {

std::optional<Extent> tight_extent(const ImageShape& image) {
  return image_extent(image.type, image.pixel, image.region, 0, 0);
}

std::optional<Extent> whole_extent(const MemoryShape& shape) {
  if (shape.parent != ObjectId{} || shape.size == 0) return std::nullopt;
  return shape.image ? tight_extent(*shape.image) : Extent::linear(shape.size);
}

}  // namespace clrepro

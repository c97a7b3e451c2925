#include "format/opencl/images.h"

#include "format/opencl/opencl.h"

namespace clrepro {

std::uint64_t pixel_size(std::uint64_t channel_order, std::uint64_t channel_type) {
  if (channel_order == 0x10BE /* CL_DEPTH_STENCIL */ && channel_type == CL_FLOAT) return 8;
  std::uint64_t channel = 0;
  switch (channel_type) {
    case CL_UNORM_SHORT_565:
    case CL_UNORM_SHORT_555:
      return 2;
    case CL_UNORM_INT_101010:
    case CL_UNORM_INT_101010_2:
    case 0x10DF /* CL_UNORM_INT24 */:
    case 0x10E5 /* CL_UNORM_INT_2_101010_EXT */:
      return 4;
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8:
      channel = 1;
      break;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case CL_HALF_FLOAT:
    case 0x10E1 /* CL_UNORM_INT10X6_EXT */:
    case 0x10E6 /* CL_UNSIGNED_INT10X6_EXT */:
    case 0x10E7 /* CL_UNSIGNED_INT12X4_EXT */:
    case 0x10E8 /* CL_UNSIGNED_INT14X2_EXT */:
    case 0x10E9 /* CL_UNORM_INT12X4_EXT */:
    case 0x10EA /* CL_UNORM_INT14X2_EXT */:
      channel = 2;
      break;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT:
      channel = 4;
      break;
    default:
      return 0;
  }
  switch (channel_order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH:
      return channel;
    case CL_RG:
    case CL_RA:
    case CL_Rx:
    case CL_YUYV_INTEL:
    case CL_UYVY_INTEL:
    case CL_YVYU_INTEL:
    case CL_VYUY_INTEL:
      return 2 * channel;
    case CL_RGB:
    case CL_RGx:
    case CL_sRGB:
      return 3 * channel;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
    case CL_RGBx:
    case CL_sRGBx:
    case CL_sRGBA:
    case CL_sBGRA:
      return 4 * channel;
    default:
      return 0;
  }
}

std::optional<Extent> image_extent(std::uint64_t image_type, std::uint64_t pixel, const Triple& region,
                                   std::uint64_t row_pitch, std::uint64_t slice_pitch) {
  if (pixel != 0 && region[0] > UINT64_MAX / pixel) return std::nullopt;
  // The second number of a 1D array's region counts its images, which lie a slice pitch apart.
  if (image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    return rectangle_extent({}, {region[0] * pixel, 1, region[1]}, row_pitch, slice_pitch);
  return rectangle_extent({}, {region[0] * pixel, region[1], region[2]}, row_pitch, slice_pitch);
}

Triple whole_image(std::uint64_t image_type, std::uint64_t width, std::uint64_t height, std::uint64_t depth,
                   std::uint64_t array_size) {
  switch (image_type) {
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
      return {width, array_size, 1};
    case CL_MEM_OBJECT_IMAGE2D:
      return {width, height, 1};
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
      return {width, height, array_size};
    case CL_MEM_OBJECT_IMAGE3D:
      return {width, height, depth};
    default:
      return {width, 1, 1};
  }
}

}  // namespace clrepro

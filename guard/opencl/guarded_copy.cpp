#include "guard/opencl/guarded_copy.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace clrepro::guard {
namespace {

constexpr std::size_t period = 47;

/// Each copy of a launch starts elsewhere in the pattern, so that `out[n] = in[n]` shows. No byte is 0 or
/// 255, which kernels write most, and any four make a float below 1, which adding to changes.
const char* pattern_for(std::size_t copy) {
  static const auto pattern = [] {
    std::array<char, zone_size + period> bytes{};
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(0x10 + i * 5 % period);
    return bytes;
  }();
  return pattern.data() + copy % period;
}

}  // namespace

std::vector<GuardedCopy> GuardedCopy::plan(std::vector<BufferArgument> arguments) {
  std::ranges::sort(arguments, {}, [](const BufferArgument& argument) {
    return std::tuple(argument.buffer.storage, argument.buffer.begin, argument.index);
  });
  std::vector<GuardedCopy> copies;
  for (const BufferArgument& argument : arguments) {
    const Buffer& buffer = argument.buffer;
    if (copies.empty() || copies.back().arguments_.front().buffer.storage != buffer.storage ||
        copies.back().end_ <= buffer.begin)
      copies.emplace_back().begin_ = buffer.begin;
    copies.back().arguments_.push_back(argument);
    copies.back().end_ = std::max(copies.back().end_, buffer.begin + buffer.size);
  }
  // Handles differ from run to run, and what is reported must not.
  std::ranges::sort(copies, {}, [](const GuardedCopy& copy) { return copy.arguments_.front().index; });
  for (std::size_t i = 0; i < copies.size(); ++i) copies[i].pattern_ = pattern_for(i);
  return copies;
}

bool GuardedCopy::fill(const cl_icd_dispatch& cl, Chain& chain) {
  cl_mem whole = cl.clCreateBuffer(context(), CL_MEM_READ_WRITE, size(), nullptr, nullptr);
  if (!whole) return false;
  memory_.emplace_back(whole, cl.clReleaseMemObject);
  for (const auto& [index, buffer] : arguments_) {
    const cl_buffer_region region{place_of(buffer), buffer.size};
    cl_mem part =
        cl.clCreateSubBuffer(whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
    if (!part) return false;
    memory_.emplace_back(part, cl.clReleaseMemObject);
    if (chain.add(cl.clEnqueueCopyBuffer, buffer.handle, whole, 0, region.origin, region.size) != CL_SUCCESS)
      return false;
  }
  for (const std::size_t zone : {std::size_t{0}, size() - zone_size})
    if (chain.add(cl.clEnqueueWriteBuffer, whole, CL_FALSE, zone, zone_size, pattern_) != CL_SUCCESS)
      return false;
  // A driver that loses these writes must not get the kernel blamed.
  read_zones(cl, chain, before_);
  return true;
}

/// Zones that cannot be read count as whole.
void GuardedCopy::read_zones(const cl_icd_dispatch& cl, Chain& chain, std::vector<char>& zones) {
  cl_mem whole = memory_.front().get();
  zones.assign(pattern_, pattern_ + zone_size);
  zones.insert(zones.end(), pattern_, pattern_ + zone_size);
  chain.add(cl.clEnqueueReadBuffer, whole, CL_FALSE, 0, zone_size, zones.data());
  chain.add(cl.clEnqueueReadBuffer, whole, CL_FALSE, size() - zone_size, zone_size, zones.data() + zone_size);
}

void GuardedCopy::stand_in(const cl_icd_dispatch& cl, cl_kernel kernel) const {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    cl_mem part = memory_[i + 1].get();
    cl.clSetKernelArg(kernel, arguments_[i].index, sizeof part, &part);
  }
}

void GuardedCopy::step_aside(const cl_icd_dispatch& cl, cl_kernel kernel) const {
  for (const auto& [index, buffer] : arguments_)
    cl.clSetKernelArg(kernel, index, sizeof buffer.handle, &buffer.handle);
}

void GuardedCopy::inspect(const cl_icd_dispatch& cl, Chain& chain) { read_zones(cl, chain, after_); }

cl_int GuardedCopy::drain(const cl_icd_dispatch& cl, Chain& chain) const {
  cl_mem whole = memory_.front().get();
  for (const auto& [index, buffer] : arguments_)
    if (const cl_int status =
            chain.add(cl.clEnqueueCopyBuffer, whole, buffer.handle, place_of(buffer), 0, buffer.size))
      return status;
  return CL_SUCCESS;
}

std::optional<Hit> GuardedCopy::damage() const {
  if (after_.empty() || after_ == before_) return std::nullopt;
  constexpr auto zone = static_cast<std::int64_t>(zone_size);
  const std::int64_t end =
      after_.rend() - std::mismatch(after_.rbegin(), after_.rend(), before_.rbegin()).first;
  if (end <= zone)
    return Hit{.argument = arguments_.front().index,
               .offset = std::ranges::mismatch(after_, before_).in1 - after_.begin() - zone};
  const auto last = std::ranges::max_element(arguments_, {}, [](const BufferArgument& argument) {
    return argument.buffer.begin + argument.buffer.size;
  });
  return Hit{.argument = last->index, .offset = end - zone};
}

}  // namespace clrepro::guard

#include "minimizer/shrinking.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "model/dependencies.h"

namespace clrepro {
namespace {

void trim_host_range(Value& pointer, std::uint64_t from, std::uint64_t size, ChunkStore& store) {
  const auto* host = pointer.get<Host>();
  if (!host || (*host)->extent.span() < from + size) return;
  HostRange range = **host;
  range.extent = Extent::linear(size);
  std::string kept;
  if (!range.contents.is<Null>()) {
    store.for_each_piece(range.contents, [&](std::uint64_t offset, std::string_view piece) {
      const std::uint64_t skipped = from - std::min(from, offset);
      if (skipped < piece.size()) kept += piece.substr(skipped, size - kept.size());
    });
    range.contents = store.put(kept);
  }
  pointer = Host(std::move(range));
}

void trim_transfer(Call& call, const std::string& offset_name, std::uint64_t limit, ChunkStore& store) {
  const std::uint64_t size = std::min(call.arg("size").number(), limit);
  call.edit("size") = Number{size};
  call.edit(offset_name) = Number{std::min(call.arg(offset_name).number(), limit - size)};
  if (call.row().find("ptr")) trim_host_range(call.edit("ptr"), 0, size, store);
  trim_host_range(call.result, 0, size, store);
}

}  // namespace

std::vector<std::uint64_t> ladder(std::uint64_t value, std::uint64_t least) {
  std::vector<std::uint64_t> rungs;
  const std::uint64_t middle = std::uint64_t{1} << (std::bit_width(value) + std::bit_width(least) - 1) / 2;
  for (const std::uint64_t rung : {least, middle, std::bit_floor(value - 1)})
    if (rung < value && rung >= least && (rungs.empty() || rung > rungs.back())) rungs.push_back(rung);
  return rungs;
}

std::optional<std::uint64_t> scalar_argument(const Call& call) {
  if (call.function != FunctionId::clSetKernelArg) return std::nullopt;
  const std::string_view bytes = call.arg("arg_value").text();
  std::uint64_t value = 0;
  if (bytes.empty() || bytes.size() > sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

void lower_scalar_argument(Call& call, std::uint64_t value) {
  if (scalar_argument(call) <= value) return;
  Bytes& bytes = *call.edit("arg_value").get<Bytes>();
  std::memcpy(bytes.data(), &value, bytes.size());
}

void lower_global_size(Call& call, std::size_t dimension, std::uint64_t size) {
  Value& global = call.edit("global_work_size").get<List>()->at(dimension);
  if (global.number() <= size) return;
  global = Number{size};
  if (auto* local = call.edit("local_work_size").get<List>(); local && dimension < local->size())
    (*local)[dimension] = Number{std::gcd((*local)[dimension].number(), size)};
}

void shrink_buffer(Draft& draft, const Trace& base, std::size_t position, std::uint64_t size,
                   std::uint64_t from) {
  Call& creation = draft.edit(position);
  if (buffer_size(creation) <= size) return;
  if (creation.function == FunctionId::clCreateSubBuffer) {
    creation.edit("buffer_create_info").get<List>()->at(1) = Number{size};
  } else {
    creation.edit("size") = Number{size};
    trim_host_range(creation.edit("host_ptr"), from, size, draft.store());
  }
  for_each_call(base, [&](std::size_t at, const Call& call) {
    for (const BufferAccess& access : buffer_accesses(call))
      if (access.buffer == creation.result.id() && access.end > size && call.row().find("size"))
        trim_transfer(draft.edit(at), access.offset, size, draft.store());
  });
}

const HostRange* input_of(const Step& step) {
  if (const auto* write = std::get_if<HostWrite>(&step)) return &*write->range;
  if (const auto* call = std::get_if<Call>(&step))
    for (const Value& arg : call->args)
      if (const auto* host = arg.get<Host>(); host && (*host)->contents.data_size() > 0) return &**host;
  return nullptr;
}

void set_input(Step& step, HostRange range) {
  const HostRange* old = input_of(step);
  const Host host(std::move(range));
  if (auto* write = std::get_if<HostWrite>(&step)) write->range = host;
  if (auto* call = std::get_if<Call>(&step))
    for (Value& arg : call->args)
      if (arg.is<Host>() && &**arg.get<Host>() == old) arg = host;
}

}  // namespace clrepro

// The part of Player that moves bytes, and checks those that come back.
#include <fmt/core.h>

#include <cstring>

#include "format/api/invoke.h"
#include "model/rounding.h"
#include "replay/cuda/player/player.h"

namespace clrepro::cuda {
namespace {

bool is_plain(const HostRange* range) { return range && range->block == plain_host; }

CUdeviceptr invalid_address(const Value& value) {
  return value.is<Invalid>() ? value.get<Invalid>()->address : 0;
}

}  // namespace

void Player::upload(CUdeviceptr destination, const Value& data, CUstream stream) {
  constexpr std::size_t largest_piece = std::size_t{16} << 20;
  const auto send = [&] {
    memory_.rebase(staging_);
    // The driver has taken plain memory's bytes when it returns.
    require(driver_.cuMemcpyAsync(destination, word(staging_.data()), staging_.size(), stream));
    destination += staging_.size();
    staging_.clear();
  };
  store_->for_each_piece(data, [&](std::uint64_t, std::string_view piece) {
    staging_ += piece;
    if (staging_.size() >= largest_piece) send();
  });
  if (!staging_.empty()) send();
}

void Player::copy_box(const Call& call, std::string& plain) {
  const Triple size = triple_of(call.find(Role::region));
  struct Side {
    Triple origin;
    CUmemorytype type = CU_MEMORYTYPE_UNIFIED;
    CUdeviceptr address = 0;
    CUarray array = nullptr;
    std::uint64_t pitch = 0;
    std::uint64_t height = 0;
  };
  const auto side_of = [&](Role pointer_role, Role array_role, Role origin) {
    Side side{triple_of(call.find(origin)),
              CU_MEMORYTYPE_UNIFIED,
              invalid_address(call.find(pointer_role)),
              handle<CUarray>(call, array_role),
              size[0],
              size[1]};
    const HostRange* const range = pointer_of(call, pointer_role);
    if (side.array) side.type = CU_MEMORYTYPE_ARRAY;
    if (is_plain(range)) {
      if (range->extent.width != size[0] || range->extent.rows != size[1] ||
          range->extent.slices != size[2] || plain.size() != range->extent.packed_size() ||
          side.origin != Triple{})
        throw Error(
            fmt::format("the trace is damaged: the data of call {} does not fit its extent", call.index));
      side.type = CU_MEMORYTYPE_HOST;
    } else if (range) {
      side.address = memory_.address_of(*range);
      std::tie(side.pitch, side.height) = pitches_of(range->extent);
    }
    return side;
  };
  const Side to = side_of(Role::destination_pointer, Role::destination_memory, Role::destination_origin);
  const Side from = side_of(Role::source_pointer, Role::source_memory, Role::source_origin);
  const CUDA_MEMCPY3D box{from.origin[0],
                          from.origin[1],
                          from.origin[2],
                          0,
                          from.type,
                          plain.data(),
                          from.address,
                          from.array,
                          nullptr,
                          from.pitch,
                          from.height,
                          to.origin[0],
                          to.origin[1],
                          to.origin[2],
                          0,
                          to.type,
                          plain.data(),
                          to.address,
                          to.array,
                          nullptr,
                          to.pitch,
                          to.height,
                          size[0],
                          size[1],
                          size[2]};
  require(driver_.cuMemcpy3DAsync(&box, stream_of(call)));
}

void Player::copy(const Call& call) {
  constexpr std::size_t most_unchecked = 64;
  if (lacks_memory(call)) return;
  const HostRange* const to = pointer_of(call, Role::destination_pointer);
  const HostRange* const from = pointer_of(call, Role::source_pointer);
  std::string plain(is_plain(to) ? to->extent.packed_size() : 0, static_cast<char>(job_.options.fill));
  const auto address = [&](Role role) {
    const HostRange* const range = pointer_of(call, role);
    return is_plain(range) ? word(plain.data())
           : range         ? memory_.address_of(*range)
                           : invalid_address(call.find(role));
  };
  if (call.row().has(Role::region)) {
    if (is_plain(from))
      store_->for_each_piece(from->contents, [&](std::uint64_t, std::string_view piece) { plain += piece; });
    copy_box(call, plain);
  } else if (is_plain(from) && !is_plain(to)) {
    upload(address(Role::destination_pointer), from->contents, stream_of(call));
  } else {
    require(driver_.cuMemcpyAsync(address(Role::destination_pointer), address(Role::source_pointer),
                                  is_plain(to) ? plain.size() : call.find(Role::size).number(),
                                  stream_of(call)));
  }
  if (is_plain(to) || !call.row().has(Role::queue)) {
    require(driver_.cuStreamSynchronize(stream_of(call)));
    launches_.erase(call.find(Role::queue).id());
  }
  if (!is_plain(to) || !(job_.options.verify || observed_)) return;
  if (plain_reads_.size() == most_unchecked) plain_reads_.erase(plain_reads_.begin());
  plain_reads_[call.index] = std::move(plain);
}

void Player::fill(const Call& call) {
  if (lacks_memory(call)) return;
  const HostRange* const range = pointer_of(call, Role::destination_pointer);
  const CUdeviceptr address =
      range ? memory_.address_of(*range) : invalid_address(call.find(Role::destination_pointer));
  const unsigned element = element_size(row_of(call));
  const Extent extent = range ? range->extent : Extent::linear(element);
  const auto fill_with = [&](auto linear, auto in_rows) {
    const std::uint64_t value = call.find(Role::value).number();
    require(extent.rows == 1 ? linear(address, value, extent.width / element, stream_of(call))
                             : in_rows(address, extent.row_pitch, value, extent.width / element, extent.rows,
                                       stream_of(call)));
  };
  if (element == 1) fill_with(driver_.cuMemsetD8Async, driver_.cuMemsetD2D8Async);
  if (element == 2) fill_with(driver_.cuMemsetD16Async, driver_.cuMemsetD2D16Async);
  if (element == 4) fill_with(driver_.cuMemsetD32Async, driver_.cuMemsetD2D32Async);
}

void Player::store(const HostRange& range) const {
  char* const address = memory_.host_address_of(range);
  store_->for_each_piece(range.contents, [&](std::uint64_t from, std::string_view piece) {
    std::string bytes(piece);
    memory_.rebase(bytes);
    range.extent.scatter(address, from, bytes.size(), bytes.data());
  });
}

// The wait that told the application of the result has been replayed.
void Player::check(const Readback& read) {
  const HostRange& range = *read.range;
  const std::uint64_t size = range.contents.data_size();
  const auto plain = is_plain(&range) ? plain_reads_.extract(read.call) : decltype(plain_reads_)::node_type();
  if (is_plain(&range) && (!plain || plain.mapped().size() != size)) return;
  const char* const address = plain ? plain.mapped().data() : memory_.host_address_of(range);
  const Extent extent = plain ? Extent::linear(size) : range.extent;
  const auto* const blob = range.contents.get<Blob>();
  notes::Mismatch mismatch{.call = read.call, .number = progress_.reads_checked++};
  for (std::uint64_t from = 0; from < size; from += blob ? chunk_size : size) {
    std::string seen(blob ? std::min(chunk_size, size - from) : size, '\0');
    extent.gather(address, from, seen.size(), seen.data());
    const ChunkId hash = hash_chunk(seen.data(), seen.size());
    const ChunkId* const wanted = blob ? &blob->chunks[from / chunk_size] : nullptr;
    if (wanted ? hash == *wanted : seen == range.contents.text()) continue;
    const std::string expected = !wanted                ? std::string(range.contents.text())
                                 : store_->has(*wanted) ? store_->chunk(*wanted)
                                                        : "";
    if (mismatch.chunks.empty())
      mismatch.sentence = expected.empty() ? fmt::format("the hash of the bytes from {} on differs", from)
                                           : describe_difference(expected, seen, from, {});
    mismatch.chunks.push_back({from, hash.low, hash_without_fills(seen, job_.options.fill),
                               expected.empty() ? "" : seen, expected});
  }
  if (!mismatch.chunks.empty()) send_note(mismatch);
}

void Player::observe_read(const Call& call) {
  const HostRange* const to =
      call.meaning() == Meaning::copy ? pointer_of(call, Role::destination_pointer) : nullptr;
  const auto plain = plain_reads_.find(call.index);
  if (call.failed() ||
      (plain == plain_reads_.end() && row_of(call) != Row::MemcpyDtoH &&
       row_of(call) != Row::MemcpyDtoHAsync) ||
      !to)
    return;
  require(driver_.cuStreamSynchronize(stream_of(call)));
  ChunkStore store;
  HostRange seen = *to;
  if (is_plain(to) && plain == plain_reads_.end()) return;
  seen.contents =
      store.put(is_plain(to) ? plain->second
                             : std::string_view(memory_.host_address_of(*to), to->extent.packed_size()));
  observed_->write(Readback{call.thread, call.index, Host(std::move(seen)), true}, store);
  if (is_plain(to) && !job_.options.verify) plain_reads_.erase(plain);
}

}  // namespace clrepro::cuda

// The part of Player that moves bytes, and checks those that come back.
#include <fmt/core.h>

#include "format/api/invoke.h"
#include "model/memory/result_difference.h"
#include "model/memory/rounding.h"
#include "replay/cuda/player/player.h"

namespace clrepro::cuda {
namespace {

bool is_plain(const HostRange* range) { return range && range->block == plain_host; }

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

/// `plain` is the host's side of the copy, if it has one.
void Player::copy_box(const op::Copy& copy, std::string& plain) {
  const auto& [to, from, size, is_box, stream] = copy;
  const auto type_of = [&](const op::Side& side) {
    if (!side.plain) return handle<CUarray>(side.array) ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_UNIFIED;
    const Extent& extent = side.plain->extent;
    if (Triple{extent.width, extent.rows, extent.slices} != copy.size ||
        plain.size() != extent.packed_size() || side.origin != Triple{})
      throw Error(
          fmt::format("the trace is damaged: the data of call {} does not fit its extent", last_call_.index));
    return CU_MEMORYTYPE_HOST;
  };
  // clang-format off
  const CUDA_MEMCPY3D box{
      from.origin[0], from.origin[1], from.origin[2], 0, type_of(from), plain.data(),
      memory_.actual(from.address.recorded), handle<CUarray>(from.array), nullptr, from.pitch, from.height,
      to.origin[0], to.origin[1], to.origin[2], 0, type_of(to), plain.data(),
      memory_.actual(to.address.recorded), handle<CUarray>(to.array), nullptr, to.pitch, to.height,
      size[0], size[1], size[2]};
  // clang-format on
  require(driver_.cuMemcpy3DAsync(&box, handle<CUstream>(stream)));
}

void Player::run(const op::Copy& copy, const Call& call) {
  constexpr std::size_t most_unchecked = 64;
  const auto& [to, from, size, is_box, stream] = copy;
  // The bytes must stay where they are until the wait that follows a copy to the host.
  if (to.plain && plain_reads_.size() == most_unchecked) plain_reads_.erase(plain_reads_.begin());
  if (!job_.options.verify && !observed_) plain_reads_.clear();
  if (job_.options.verify && !from.plain && !is_box) read_sources_[call.index] = from.address.recorded;
  if (read_sources_.size() > 4 * most_unchecked) read_sources_.erase(read_sources_.begin());
  std::string source;
  std::string& plain = to.plain ? plain_reads_[call.index] : source;
  if (to.plain) plain.assign(to.plain->extent.packed_size(), static_cast<char>(job_.options.fill));
  const auto address = [&](const op::Side& side) {
    return side.plain ? word(plain.data()) : memory_.actual(side.address.recorded);
  };
  if (is_box) {
    if (from.plain)
      store_->for_each_piece(from.plain->contents,
                             [&](std::uint64_t, std::string_view piece) { plain += piece; });
    copy_box(copy, plain);
  } else if (from.plain && !to.plain) {
    upload(address(to), from.plain->contents, handle<CUstream>(stream));
  } else {
    require(driver_.cuMemcpyAsync(address(to), address(from), to.plain ? plain.size() : size[0],
                                  handle<CUstream>(stream)));
  }
}

void Player::store(const HostRange& range) const {
  char* const address = memory_.host_address_of(range);
  store_->for_each_piece(range.contents, [&](std::uint64_t from, std::string_view piece) {
    std::string bytes(piece);
    memory_.rebase(bytes);
    range.extent.scatter(address, from, bytes.size(), bytes.data());
  });
}

/// From the read's first byte on.
std::optional<KernelArgument> Player::argument_read_by(std::uint64_t call) const {
  const auto source = read_sources_.find(call);
  const auto after =
      source == read_sources_.end() ? typed_memory_.begin() : typed_memory_.upper_bound(source->second);
  if (after == typed_memory_.begin()) return std::nullopt;
  KernelArgument argument = std::prev(after)->second;
  if (source->second - argument.address >= argument.size) return std::nullopt;
  argument.address = source->second;
  return argument;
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
    std::optional<ResultDifference> difference;
    if (auto argument = expected.empty() ? std::nullopt : argument_read_by(read.call)) {
      argument->address += from;
      difference = difference_in(std::move(*argument), seen, expected);
    }
    // The expected values of a wrong result come from code that may round in another way.
    if (job_.options.strict && difference && difference->is_rounding) continue;
    if (mismatch.chunks.empty())
      mismatch.sentence =
          expected.empty() ? fmt::format("the hash of the bytes from {} on differs", from)
          : difference && difference->argument.tensor
              ? fmt::format("element {} of a tensor ({}) is {}, and was {}",
                            index_text(difference->argument, difference->element),
                            describe(*difference->argument.tensor), difference->value,
                            difference->other_value)
              : describe_difference(expected, seen, from,
                                    difference ? difference->argument.element : ElementType());
    mismatch.chunks.push_back({from, hash.low, hash_without_fills(seen, job_.options.fill),
                               expected.empty() ? "" : seen, expected});
  }
  if (mismatch.chunks.empty()) return;
  send_note(mismatch);
  if (!job_.options.strict) return;
  Outcome wrong = recorded_.outcome;
  wrong.detail = mismatch.sentence;
  end_with(wrong);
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
  require(driver_.cuStreamSynchronize(handle<CUstream>({"stream", call.find(Role::queue).id()})));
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

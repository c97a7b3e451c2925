#include "analysis/explain/cuda/ranks.h"

#include <fmt/core.h>

#include "base/text.h"
#include "format/reader.h"
#include "model/cuda/calls.h"

namespace clrepro::cuda {
namespace {

struct RecordedCollective : Collective {
  std::uint64_t call = 0;
  std::string line;  ///< " at train.py:12", or nothing
};

struct RankCalls {
  Metadata metadata;
  std::vector<RecordedCollective> calls;  ///< in communicators of all ranks
};

RankCalls calls_in(const std::filesystem::path& trace) {
  Reader reader(trace);
  RankCalls rank{reader.metadata()};
  while (const auto step = reader.next()) {
    const auto* const call = std::get_if<Call>(&*step);
    const auto collective = call && row_of(*call) == Row::ncclCall ? collective_of(*call) : std::nullopt;
    if (!collective || collective->ranks != rank.metadata.ranks) continue;
    const CallSite site = rank.metadata.call_site(call->site);
    rank.calls.push_back({*collective, call->index, site.empty() ? "" : " at " + to_string(site.front())});
  }
  return rank;
}

/// ncclBcast is the older name for a broadcast in place.
std::string_view kind_of(const Collective& call) {
  return call.function == "ncclBcast" ? "ncclBroadcast" : std::string_view(call.function);
}

bool only_moves_bytes(const Collective& call) { return call.function.find("Reduce") == std::string::npos; }

bool agree(const Collective& one, const Collective& other) {
  return kind_of(one) == kind_of(other) && one.bytes() == other.bytes() && one.peer == other.peer &&
         (only_moves_bytes(one) || one.type == other.type);
}

std::string text_of(const RecordedCollective& call, const Metadata& process) {
  // In the order of ncclDataType_t.
  constexpr std::array types = {"int8",    "uint8",   "int32",   "uint32",   "int64",       "uint64",
                                "float16", "float32", "float64", "bfloat16", "float8_e4m3", "float8_e5m2"};
  return fmt::format("rank {} calls {} on {} x {}{}{}", process.rank, printable(call.function),
                     with_commas(call.count),
                     call.type < types.size() ? types.at(call.type) : "an unknown type",
                     call.peer != 0 ? fmt::format(" with root {}", call.peer) : "", call.line);
}

std::optional<Finding> mismatch_between(const RankCalls& own, const RankCalls& other) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, const RecordedCollective*>
      others;  // by communicator and sequence
  for (const RecordedCollective& call : other.calls)
    if (!call.is_between_two()) others[{call.communicator, call.sequence}] = &call;
  // Otherwise it may have been on its way to that call, or the trace may have lost it.
  const bool has_ended_well = other.metadata.outcome.kind() == OutcomeKind::ok &&
                              other.metadata.exit_code == 0 && other.metadata.gaps.empty() &&
                              other.metadata.restores.empty();
  for (const RecordedCollective& call : own.calls) {
    const auto partner = others.find({call.communicator, call.sequence});
    if (call.is_between_two() || (partner == others.end() ? !has_ended_well : agree(call, *partner->second)))
      continue;
    return Finding{.kind = FindingKind::collective_mismatch,
                   .text = fmt::format("the ranks disagree on their {} collective: {}, but {}",
                                       ordinal(call.sequence + 1), text_of(call, own.metadata),
                                       partner == others.end()
                                           ? fmt::format("rank {} has exited without it", other.metadata.rank)
                                           : text_of(*partner->second, other.metadata)),
                   .proof = Proof::proven,
                   .against = Verdict::application,
                   .call = call.call};
  }
  return std::nullopt;
}

}  // namespace

std::optional<SentByte> source_of(const Collective& call, std::uint64_t offset) {
  const std::uint64_t part = call.bytes();
  if (part == 0 || !only_moves_bytes(call)) return std::nullopt;
  const bool is_from_each =
      call.function == "ncclAllGather" || call.function == "ncclGather" || call.function == "ncclAlltoAll";
  const bool has_part_for_each = call.function == "ncclAlltoAll" || call.function == "ncclScatter";
  return SentByte{is_from_each ? offset / part : call.peer,
                  offset % part + (has_part_for_each ? call.rank * part : 0)};
}

std::optional<SendingCall> find_sender(const Inquiry& inquiry, const Collective& call, std::uint64_t rank) {
  std::vector<std::filesystem::path> traces = inquiry.asked.other_ranks;
  traces.insert(traces.begin(), inquiry.files.trace);
  for (const std::filesystem::path& trace : traces)
    for (const RecordedCollective& other : calls_in(trace).calls) {
      const bool is_other_side = call.is_between_two()
                                     ? other.function == "ncclSend" && other.peer == call.rank
                                     : agree(call, other);
      if (is_other_side && other.rank == rank && other.ranks == call.ranks &&
          other.communicator == call.communicator && other.sequence == call.sequence)
        return SendingCall{trace, other.call};
    }
  return std::nullopt;
}

std::optional<Finding> find_collective_mismatch(const Inquiry& inquiry) {
  if (inquiry.asked.other_ranks.empty()) return std::nullopt;
  const RankCalls own = calls_in(inquiry.files.trace);
  std::optional<Finding> first;
  for (const std::filesystem::path& trace : inquiry.asked.other_ranks) {
    const RankCalls other = calls_in(trace);
    // A rank's helper processes have its variables, and make no collective.
    const auto found = other.metadata.rank == own.metadata.rank || other.calls.empty()
                           ? std::nullopt
                           : mismatch_between(own, other);
    if (found && (!first || found->call < first->call)) first = found;
  }
  return first;
}

}  // namespace clrepro::cuda

#include "analysis/diff/memory_diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "analysis/inspect/inspect_text.h"
#include "base/files.h"
#include "base/text.h"
#include "model/memory/numbers.h"
#include "model/memory/rounding.h"
#include "replay/runner.h"

namespace clrepro {
namespace {

struct HashedLaunch {
  std::uint64_t call = 0;
  std::string kernel;
  std::vector<std::uint64_t> hashes;
};

/// Those that the replay got past.
std::vector<HashedLaunch> hashed_launches(const Trace& trace, const Run& run) {
  std::map<std::uint64_t, std::vector<std::uint64_t>> hashes;
  for (const SeenMemory& seen : run.memory) hashes[seen.call].push_back(seen.hash);
  const std::uint64_t end = run.outcome.kind() == OutcomeKind::ok ? UINT64_MAX : run.outcome.call.value_or(0);
  std::vector<HashedLaunch> launches;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (call.row().trait == Trait::launch && !call.failed() && call.index < end)
      launches.push_back({call.index, std::string(state.kernel_name(call)), std::move(hashes[call.index])});
  });
  return launches;
}

/// It would find no difference, where the user has seen one.
void refuse_one_driver_for_two(const std::array<Trace, 2>& traces, const std::array<Device, 2>& used) {
  const Device* const first = traces[0].metadata.device();
  const Device* const second = traces[1].metadata.device();
  if (!first || !second || same_driver(*first, *second) || !same_driver(used[0], used[1])) return;
  throw Error(
      fmt::format("the traces are of two drivers, but both would run on {}; give --device twice to name one "
                  "for each, or once to compare them on one",
                  printable(to_string(used[0]))),
      exit_cannot_run);
}

bool differs(const Inspected& one, const Inspected& other) {
  if (one.is_memory() != other.is_memory()) return true;
  if (one.tensor && one.tensor->type == 0) return false;  // a library's workspace
  if (one.is_memory()) return one.after && other.after && one.after != other.after;
  return one.remark.empty() && other.remark.empty() && value_of(one) != value_of(other);
}

bool is_rounding(const Inspected& one, const Inspected& other) {
  if (one.size != other.size) return false;
  std::string expected = *one.after;
  accept_rounding(expected, *other.after, one.element);
  return expected == *other.after;
}

std::string argument_lines(const Inspected& one, const Inspected& other) {
  const std::string title = fmt::format("{:2}  {}{}", one.index, declaration_of(one),
                                        one.tensor ? fmt::format(" ({})", describe(*one.tensor)) : "");
  if (!one.after || !other.after || one.size != other.size)
    return fmt::format("{}\n    - {}\n    + {}\n", title, value_of(one), value_of(other));
  const Changes changes = changes_between(*one.after, *other.after, one.element);
  std::string lines = fmt::format("{}: {} of {} differ{}{}\n", title, with_commas(changes.count),
                                  counted(one.size / one.element.size, "number", "numbers"),
                                  is_rounding(one, other) ? ", only by rounding" : "",
                                  one.before != other.before ? "; it differed before the launch too" : "");
  for (const std::uint64_t index : changes.first)
    lines += fmt::format("    {} - {}  + {}\n", place_text(one, index),
                         number_text(*one.after, index, one.element),
                         number_text(*other.after, index, one.element));
  return lines;
}

Json difference_json(const Inspected& one, const Inspected& other) {
  Json json = {{"index", one.index}, {"name", one.name}, {"type", one.type}};
  if (!one.after || !other.after || one.size != other.size) {
    json.update({{"first", value_of(one)}, {"second", value_of(other)}});
    return json;
  }
  const Changes changes = changes_between(*one.after, *other.after, one.element);
  json.update({{"count", changes.count},
               {"rounding", is_rounding(one, other)},
               {"differed_before", one.before != other.before}});
  for (const std::uint64_t index : changes.first) {
    json["values"].push_back({{"element", index},
                              {"first", number_json(*one.after, index, one.element)},
                              {"second", number_json(*other.after, index, one.element)}});
    json["values"].back().update(pixel_fields(one, index));
  }
  return json;
}

}  // namespace

MemoryDiff diff_memory(const std::array<std::filesystem::path, 2>& files,
                       const std::array<std::string, 2>& devices, const Cancelled& cancelled) {
  const std::array<Trace, 2> traces = {load_trace(files[0]), load_trace(files[1])};
  MemoryDiff diff;
  std::array<std::vector<HashedLaunch>, 2> launches;
  std::array<Device, 2> used;
  for (const std::size_t side : {0, 1}) {
    const Run run =
        Runner().run({.trace = files[side]}, {.place = {devices[side]}, .hash_launches = true}, cancelled);
    if (cancelled()) throw Error("interrupted", 130);
    if (!run.obstacle.empty())
      throw Error(fmt::format("{} cannot run here: {}", printable(files[side].string()), run.obstacle),
                  run.exit_code);
    launches[side] = hashed_launches(traces[side], run);
    diff.outcomes[side] = run.outcome;
    used[side] = run.device;
    diff.unchecked.insert(diff.unchecked.end(), run.unchecked.begin(), run.unchecked.end());
    if (const Device* recorded = traces[side].metadata.device();
        recorded && devices[side].empty() && !same_driver(*recorded, run.device))
      diff.unchecked.push_back(
          fmt::format("the device of {}: it ran on {} instead", files[side].string(), to_string(run.device)));
  }
  if (devices[0].empty()) refuse_one_driver_for_two(traces, used);
  // A launch without hashes is one that could not be waited for.
  const auto alike = [](const HashedLaunch& one, const HashedLaunch& other) {
    return one.kernel == other.kernel &&
           (one.hashes == other.hashes || one.hashes.empty() || other.hashes.empty());
  };
  diff.launches_alike = std::ranges::mismatch(launches[0], launches[1], alike).in1 - launches[0].begin();
  for (const std::size_t side : {0, 1}) {
    if (diff.launches_alike == launches[side].size()) continue;
    diff.calls[side] = launches[side][diff.launches_alike].call;
    diff.kernels[side] = launches[side][diff.launches_alike].kernel;
  }
  if (!diff.calls[0] || !diff.calls[1] || diff.kernels[0] != diff.kernels[1]) return diff;

  Inspection one =
      inspect(traces[0], files[0],
              {.call = *diff.calls[0], .replay = {.place = {devices[0]}}, .cancelled = cancelled});
  Inspection other =
      inspect(traces[1], files[1],
              {.call = *diff.calls[1], .replay = {.place = {devices[1]}}, .cancelled = cancelled});
  for (std::size_t i = 0; i < std::min(one.arguments.size(), other.arguments.size()); ++i)
    if (differs(one.arguments[i], other.arguments[i]))
      diff.arguments.push_back({std::move(one.arguments[i]), std::move(other.arguments[i])});
  return diff;
}

std::string memory_diff_text(const MemoryDiff& diff) {
  const std::string alike = counted(diff.launches_alike, "launch", "launches");
  if (diff.same()) return fmt::format("the memory is the same after each of {}\n", alike);
  const auto next = [&](std::size_t side) {
    return diff.calls[side] ? fmt::format("call {}, kernel `{}`", with_commas(*diff.calls[side]),
                                          printable(diff.kernels[side]))
                            : "no further launch";
  };
  const bool are_paired = diff.calls[0] && diff.calls[1] && diff.kernels[0] == diff.kernels[1];
  std::string text = fmt::format("the memory is the same for {}, and then {}:\n  - {}\n  + {}\n", alike,
                                 are_paired ? "differs after" : "the launches part ways", next(0), next(1));
  for (const auto& [one, other] : diff.arguments) text += argument_lines(one, other);
  if (are_paired && diff.arguments.empty())
    text +=
        "a second replay shows no difference in its arguments: the launch's result varies, or it differs "
        "behind a stored pointer\n";
  return text;
}

void to_json(Json& json, const MemoryDiff& diff) {
  const auto call = [&](std::size_t side) { return diff.calls[side] ? Json(*diff.calls[side]) : Json(); };
  json = {{"same", diff.same()},
          {"launches_alike", diff.launches_alike},
          {"first_call", call(0)},
          {"second_call", call(1)},
          {"kernel", diff.calls[0] ? Json(diff.kernels[0]) : Json()},
          {"arguments", Json::array()},
          {"outcomes", Json::array({diff.outcomes[0], diff.outcomes[1]})},
          {"unchecked", diff.unchecked}};
  for (const auto& [one, other] : diff.arguments) json["arguments"].push_back(difference_json(one, other));
}

}  // namespace clrepro

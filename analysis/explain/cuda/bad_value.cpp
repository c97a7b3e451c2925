#include "analysis/explain/cuda/bad_value.h"

#include <cstring>

#include "model/cuda/isolation.h"

namespace clrepro::cuda {
namespace {

// Each run that fails costs a process and a context.
constexpr std::size_t most_arguments = 4;
constexpr std::size_t most_values = 1024;
constexpr std::uint64_t most_index_bytes = std::uint64_t{64} << 20;

/// A launch with other numbers in one of its arrays of integers. Negative ones count as the largest.
class ZeroingTrial {
 public:
  ZeroingTrial(Checks& checks, const Trace& alone, const KernelArgument& argument, std::string bytes)
      : checks_(checks), alone_(alone), argument_(argument), bytes_(std::move(bytes)) {}

  /// The smallest number that must go for the launch to pass, if zeroing it and all larger ones does that.
  std::optional<BadValue> smallest_bad_value() const {
    std::set<std::uint64_t> largest;
    for (std::uint64_t i = 0; i < count(); ++i) {
      if (number(i) != 0 && (largest.size() < most_values || number(i) > *largest.begin()))
        largest.insert(number(i));
      if (largest.size() > most_values) largest.erase(largest.begin());
    }
    const std::vector<std::uint64_t> values(largest.rbegin(), largest.rend());
    if (values.empty()) return std::nullopt;
    if (passes_below(values.front())) return described(values.front());
    if (values.size() == 1 || !passes_below(values.back())) return std::nullopt;
    return described(*std::partition_point(values.begin() + 1, values.end() - 1,
                                           [&](std::uint64_t value) { return !passes_below(value); }));
  }

 private:
  std::size_t width() const { return argument_.element.size; }
  std::uint64_t count() const { return bytes_.size() / width(); }
  std::uint64_t number(std::uint64_t index) const {
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes_[index * width()], width());
    return value;
  }

  bool passes_below(std::uint64_t limit) const {
    std::string changed = bytes_;
    for (std::uint64_t i = 0; i < count(); ++i)
      if (number(i) >= limit) std::memset(&changed[i * width()], 0, width());
    return checks_.passes(with_upload(alone_, argument_, changed));
  }

  BadValue described(std::uint64_t value) const {
    BadValue bad{argument_};
    for (std::uint64_t i = count(); i-- > 0;) {
      bad.zeroed += number(i) >= value ? 1 : 0;
      if (number(i) == value) bad.element = i;
    }
    bad.bytes = bytes_.substr(bad.element * width(), width());
    return bad;
  }

  Checks& checks_;
  const Trace& alone_;
  const KernelArgument& argument_;
  const std::string bytes_;
};

bool may_hold_indices(const KernelArgument& argument) {
  using enum ElementType::Sort;
  return argument.memory != ObjectId{} && argument.element.size > 1 && argument.size <= most_index_bytes &&
         (argument.element.sort == signed_integer || argument.element.sort == unsigned_integer) &&
         !(argument.tensor && argument.tensor->is_new);
}

}  // namespace

std::optional<BadValue> find_bad_value(const Inquiry& inquiry, Checks& checks, const Trace& alone) {
  std::vector<BadValue> found;
  std::set<std::uint64_t> tried;
  for (const KernelArgument& argument : arguments_of_launch(alone)) {
    if (!may_hold_indices(argument) || tried.size() == most_arguments ||
        !tried.insert(argument.address).second)
      continue;
    // If the launch passed unchanged, every trial would pass too, and the largest number would be blamed.
    if (tried.size() == 1 && checks.passes(alone)) return std::nullopt;
    if (auto bytes = snapshot_of(alone, argument))
      if (auto bad = ZeroingTrial(checks, alone, argument, std::move(*bytes)).smallest_bad_value())
        found.push_back(std::move(*bad));
  }
  // Zeros among the bounds of a loop can make any launch pass, by leaving it nothing to do. That takes many.
  std::ranges::sort(found, {}, &BadValue::zeroed);
  if (!inquiry.may_run() || found.empty() || (found.size() > 1 && found[0].zeroed == found[1].zeroed))
    return std::nullopt;
  return found.front();
}

}  // namespace clrepro::cuda

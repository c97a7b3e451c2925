#include "capture/recorder/caller_log.h"

#include <algorithm>
#include <charconv>

#include "format/limits.h"

namespace clrepro {
namespace {

constexpr std::size_t longest_name = 160;

CallSite parse_python_lines(std::string_view text) {
  const auto field = [&] {
    const std::string_view first = text.substr(0, text.find('\0'));
    text.remove_prefix(std::min(first.size() + 1, text.size()));
    return first;
  };
  CallSite site;
  CallSite* lines = &site;
  while (!text.empty()) {
    const std::string_view file = field();
    if (file.empty() && lines != &site) {
      site.front().module = field().substr(0, longest_name);
      break;
    }
    if (file.empty()) {
      lines = &site.at(0).stack;
      continue;
    }
    Caller& caller = lines->emplace_back(Caller{.file = std::string(file.substr(0, longest_name))});
    const std::string_view line = field();
    std::from_chars(line.data(), line.data() + line.size(), caller.line);
    caller.function = field().substr(0, longest_name);
  }
  return site;
}

}  // namespace

CallerLog::KnownSite* CallerLog::find_or_add(CallSite lines) {
  // With these, the sites fit in one frame of the trace.
  constexpr std::size_t most_sites = 8192;
  lines.resize(std::min<std::size_t>(lines.size(), max_site_lines));
  for (Caller& caller : lines)
    for (std::string* name : {&caller.file, &caller.function})
      name->resize(std::min(name->size(), longest_name));
  // Each layer of a network has sites of its own, and those must leave room for other lines.
  const auto text_of = [&] {
    return lines.empty() ? "" : to_string(lines) + to_string(lines.front().stack) + lines.front().module;
  };
  if (!lines.empty() && sites_.size() > most_sites / 4 * 3 && !sites_.contains(text_of()))
    lines.front().module.clear();
  const std::string text = text_of();
  if (lines.empty() || (sites_.size() == most_sites && !sites_.contains(text))) return nullptr;
  return &sites_.try_emplace(text, KnownSite{std::move(lines)}).first->second;
}

void CallerLog::take(const Received& message) {
  constexpr std::size_t most_recent = 1 << 18;
  std::vector<std::uint64_t> numbers(message.tokens.size());
  std::ranges::transform(message.tokens, numbers.begin(), &Token::number);
  KnownSite*& site = stacks_[numbers.at(1)];
  if (numbers.size() > 2) {
    CallSite lines = reader_.lines_of(std::span(numbers).subspan(3), numbers[2]);
    for (Caller& caller : parse_python_lines(message.bytes)) lines.push_back(std::move(caller));
    site = find_or_add(std::move(lines));
  }
  if (!site) return;
  if (recent_.size() == most_recent) recent_.pop_front();
  recent_.emplace_back(numbers[0], site);
}

std::uint32_t CallerLog::site_of(std::uint64_t call, std::vector<CallSite>& sites) {
  if (recent_.empty() || recent_.back().first != call) return 0;
  KnownSite& site = *recent_.back().second;
  if (site.number == 0) {
    sites.push_back(site.lines);
    site.number = static_cast<std::uint32_t>(sites.size());
  }
  return site.number;
}

void CallerLog::place(Outcome& outcome) const {
  if (!outcome.failed() || outcome.site == Site::application) return;
  const auto call = outcome.launch ? outcome.launch : outcome.call;
  const auto found = std::ranges::find_if(recent_, [&](const auto& entry) { return entry.first == call; });
  if (found == recent_.end()) return;
  outcome.caller = found->second->lines.front();
  outcome.caller_launched = call != outcome.call;
}

}  // namespace clrepro

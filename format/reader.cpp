#include "format/reader.h"

#include <fmt/core.h>

#include <deque>
#include <unordered_map>

#include "format/container.h"
#include "format/limits.h"
#include "format/messages.h"
#include "format/structure.h"
#include "format/text.h"
#include "format/tokens.h"
#include "format/writer.h"

namespace clrepro {

// A call's status and outputs stand in a later entry, so steps wait in `held` until the first is settled.
struct Reader::State {
  struct Held {
    Step step;
    std::uint64_t weight = 0;
  };

  void open_metadata();
  bool load_batch();
  std::span<const Token> take_tokens(const Entry& entry);
  Step take_step(const Entry& entry);
  void take_entry();
  bool returns_at_once() const;
  void fetch(std::optional<Step>& step);
  void fail(std::uint64_t call, const Error& error);
  void leave(const Entry& entry, Decoder& decoder);
  void stop(std::string reason);
  bool settled(const Step& step) const {
    const auto* call = std::get_if<Call>(&step);
    return !call || call->status || exhausted || held_weight > max_lookahead;
  }

  std::shared_ptr<const Container> file;
  std::shared_ptr<ChunkStore> store;
  Metadata metadata;
  bool complete = false;
  std::string damage;

  std::size_t next_frame = 0;
  std::string message;
  Batch batch;
  std::size_t next_entry = 0;
  std::span<const Token> tokens;
  std::string_view bytes;
  bool exhausted = false;

  std::deque<Held> held;
  std::uint64_t held_weight = 0;
  std::uint64_t delivered = 0;  ///< steps, so the position of held.front()
  std::uint64_t calls = 0;
  Totals totals;
  std::unordered_map<ThreadId, std::vector<std::uint64_t>> open;  ///< positions of each thread's open calls
  std::uint64_t open_calls = 0;
};

void Reader::State::open_metadata() {
  const auto& frames = file->frames();
  const auto last = std::find_if(frames.rbegin(), frames.rend(), [](const FramePlace& frame) {
    return frame.kind == FrameKind::metadata || frame.kind == FrameKind::closing;
  });
  damage = file->damage();
  if (last == frames.rend())
    throw Error(fmt::format("{} before its first call; get another copy",
                            damage.empty() ? file->name() + " ends" : damage + ","));
  try {
    file->read(*last, message);
    metadata = parse_metadata(message);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot read {}: {}", file->name(), error.what()));
  }
  complete = last == frames.rbegin() && last->kind == FrameKind::closing && damage.empty();
  if (!complete) {
    metadata.totals = {};
    metadata.outcome = {};
  }
}

void Reader::State::stop(std::string reason) {
  damage = std::move(reason);
  exhausted = true;
  if (std::exchange(complete, false)) metadata.outcome = {};
  metadata.totals = totals;
}

bool Reader::State::load_batch() {
  while (next_entry == batch.entries.size()) {
    if (next_frame == file->frames().size()) return false;
    const FramePlace& frame = file->frames()[next_frame++];
    if (frame.kind != FrameKind::batch) continue;
    file->read(frame, message);
    next_entry = 0;
    parse(message, batch);
    tokens = batch.tokens;
    bytes = batch.bytes;
  }
  return true;
}

void Reader::State::leave(const Entry& entry, Decoder& decoder) {
  auto& stack = open[entry.thread];
  if (stack.empty()) throw Error("a call returns that was never made");
  const std::uint64_t position = stack.back();
  stack.pop_back();
  --open_calls;
  const bool overlapped = position + 1 != delivered + held.size() || position < delivered;
  if (position >= delivered) {
    Call& call = std::get<Call>(held[position - delivered].step);
    decoder.finish(entry, call);
    call.open = overlapped;
  } else {
    Call gone{.args = std::vector<Value>(max_params)};
    decoder.finish(entry, gone);
  }
  if (overlapped) held.push_back({CallEnd{entry.thread}});
}

std::span<const Token> Reader::State::take_tokens(const Entry& entry) {
  if (entry.tokens > tokens.size()) throw Error("a step claims more values than there are");
  return std::exchange(tokens, tokens.subspan(entry.tokens)).first(entry.tokens);
}

Step Reader::State::take_step(const Entry& entry) {
  Decoder decoder(take_tokens(entry), bytes);
  Step step = decoder.step(entry);
  if (!decoder.done()) throw Error("a step has too many values");
  if (auto* call = std::get_if<Call>(&step)) call->index = calls++;
  return step;
}

void Reader::State::take_entry() {
  const Entry& entry = batch.entries[next_entry++];
  const std::size_t bytes_before = bytes.size();
  if (entry.kind == EntryKind::leave) {
    Decoder decoder(take_tokens(entry), bytes);
    leave(entry, decoder);
  } else {
    if (entry.kind == EntryKind::enter && (++open_calls > max_open_calls || open.size() > max_open_calls))
      throw Error("too many calls are open at once");
    held.push_back({take_step(entry)});
    if (entry.kind == EntryKind::enter) open[entry.thread].push_back(delivered + held.size() - 1);
  }
  const std::uint64_t weight = sizeof(Held) + entry.tokens * sizeof(Value) + (bytes_before - bytes.size());
  held.back().weight += weight;
  held_weight += weight;
}

/// Whether the next two entries are a call and its plain return, as most are. Such a call need not be held.
bool Reader::State::returns_at_once() const {
  if (exhausted || !held.empty() || next_entry + 1 >= batch.entries.size()) return false;
  const Entry& first = batch.entries[next_entry];
  const Entry& second = batch.entries[next_entry + 1];
  return first.kind == EntryKind::enter && second.kind == EntryKind::leave && second.thread == first.thread &&
         second.tokens == 0;
}

void Reader::State::fail(std::uint64_t call, const Error& error) {
  stop(fmt::format("{} cannot be read past call {}: {}", file->name(), with_commas(call), error.what()));
}

void Reader::State::fetch(std::optional<Step>& step) {
  try {
    if (returns_at_once()) {
      std::get<Call>(step.emplace(take_step(batch.entries[next_entry]))).status =
          batch.entries[next_entry + 1].status;
      next_entry += 2;
      return;
    }
    while (!exhausted && (held.empty() || !settled(held.front().step))) {
      exhausted = !load_batch();
      if (!exhausted) take_entry();
    }
  } catch (const Error& error) {
    fail(calls, error);
  }
  if (held.empty()) return;
  step = std::move(held.front().step);
  held_weight -= held.front().weight;
  held.pop_front();
}

Reader::Reader(const std::filesystem::path& path, std::shared_ptr<ChunkStore> store)
    : Reader(std::make_shared<const Container>(path), std::move(store)) {}

Reader Reader::unchecked(const std::filesystem::path& path) {
  return {std::make_shared<const Container>(path, 0), nullptr};
}

Reader::Reader(std::shared_ptr<const Container> file, std::shared_ptr<ChunkStore> store)
    : state_(std::make_unique<State>()) {
  state_->file = std::move(file);
  state_->open_metadata();
  state_->store = store ? std::move(store) : std::make_shared<ChunkStore>();
  state_->store->add(state_->file);
}

Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

std::optional<Step> Reader::next() {
  State& state = *state_;
  std::optional<Step> step;
  state.fetch(step);
  if (!step) {
    state.metadata.totals = state.totals;
    return step;
  }
  ++state.delivered;
  try {
    check_structure(*step, *state.store);
    if (const auto* call = std::get_if<Call>(&*step); call && call->row().api != state.metadata.api)
      throw Error(fmt::format("{} is no {} function", call->row().name, name_of(state.metadata.api)));
  } catch (const Error& error) {
    state.held.clear();
    state.fail(state.totals.calls, error);
    step.reset();
    return step;
  }
  tally(*step, state.totals);
  if (!state.complete) state.metadata.totals = state.totals;
  if (auto* call = std::get_if<Call>(&*step)) {
    if (!call->status) call->open = !state.held.empty();
    if (!state.complete) {
      state.metadata.outcome.call = call->index;
      state.metadata.outcome.function = call->row().name;
      if (call->row().trait == Trait::launch) state.metadata.outcome.launch = call->index;
    }
  }
  return step;
}

const Metadata& Reader::metadata() const { return state_->metadata; }
const std::shared_ptr<ChunkStore>& Reader::store() const { return state_->store; }
std::uint32_t Reader::format_version() const { return state_->file->version(); }
bool Reader::complete() const { return state_->complete; }
const std::string& Reader::damage() const { return state_->damage; }

TraceInfo read_info(const std::filesystem::path& path) {
  constexpr std::uint64_t quick_to_read = 200'000;  // calls
  Reader reader(path);
  if (!reader.complete() || reader.metadata().totals.calls <= quick_to_read)
    while (reader.next()) {
    }
  return {reader.format_version(), reader.complete(), reader.damage(), reader.metadata()};
}

}  // namespace clrepro

#include "format/writer.h"

#include <deque>
#include <future>
#include <thread>
#include <unordered_map>
#include <unordered_set>

#include "format/container.h"
#include "format/messages.h"
#include "format/tokens.h"

namespace clrepro {
namespace {

constexpr std::size_t frame_target = std::size_t{1} << 20;
constexpr std::size_t most_chunks_in_frame = 1024;
constexpr int batch_level = 1;
constexpr std::uint64_t most_untried = std::uint64_t{32} << 20;

struct ChunkFrame {
  std::vector<ChunkListing> listing;
  std::size_t size = 0;
  std::string contents;  ///< empty if they are in `raw`
  Packer packer;
  RawPayload raw;
  std::future<std::string_view> payload;
  std::string batch;  ///< the entries that were waiting for these chunks, serialized
};

/// The application and the recorder's own loop each want a core; the rest may compress.
std::size_t spare_cores() { return std::clamp(std::thread::hardware_concurrency(), 2U, 10U) - 2; }

bool carries_data(const Function& row) {
  return row.find(Kind::host) || row.find(Kind::sources) || row.find(Kind::attached);
}

std::uint64_t header_bytes(const Value& includes) {
  std::uint64_t size = 0;
  if (!includes.items().empty())
    for (const Value& header : includes.items().front().items())
      if (header.items().size() == 2) size += header.items()[1].data_size();
  return size;
}

/// An origin is a list: source, options, includes, two numbers, and the origins that came before.
std::uint64_t origin_bytes(const Value& origin) {
  const std::span<const Value> fields = origin.items();
  std::uint64_t size = fields.size() > 2 ? fields[0].data_size() + header_bytes(fields[2]) : 0;
  if (fields.size() > 5)
    for (const Value& earlier : fields[5].items()) size += origin_bytes(earlier);
  return size;
}

}  // namespace

void tally(const Step& step, Totals& totals) {
  if (const auto* write = std::get_if<HostWrite>(&step))
    totals.data_bytes += write->range->contents.data_size();
  const auto* call = std::get_if<Call>(&step);
  if (!call) return;
  ++totals.calls;
  if (call->row().trait == Trait::launch) ++totals.launches;
  for (const Value& arg : call->args)
    if (const auto* host = arg.get<Host>()) totals.data_bytes += (*host)->contents.data_size();
  for (const Value& text : call->find(Role::source).items()) totals.source_bytes += text.data_size();
  if (call->row().trait == Trait::build) totals.source_bytes += header_bytes(call->find(Role::includes));
  if (call->meaning() == Meaning::load_binary)
    totals.source_bytes += origin_bytes(call->find(Role::binary_origin));
}

void update_unfinished(const std::filesystem::path& path, const Metadata& metadata) {
  const std::string contents = serialize(metadata);
  ContainerWriter(Container(path, 0))
      .append(FrameKind::metadata, contents.size(), Packer().pack(contents, batch_level));
}

struct Writer::State {
  explicit State(const std::filesystem::path& path) : file(path) {}

  void put_frame(FrameKind kind, std::string_view contents) {
    file.append(kind, contents.size(), packer.pack(contents, batch_level));
  }

  /// Starts compressing the chunks gathered so far, and writes all but `in_flight` of the frames begun.
  void flush_chunks(std::size_t in_flight) {
    if (!filling->listing.empty()) {
      ChunkFrame* frame = filling.get();
      // So a file that is cut holds the calls of all its data.
      if (!batch.entries.empty()) serialize(batch, frame->batch);
      batch.clear();
      const bool raw = frame->contents.empty();
      frame->payload = std::async(
          in_flight > 0 && !raw ? std::launch::async : std::launch::deferred, [frame, raw, level = level] {
            return raw ? frame->raw.finish() : frame->packer.pack(frame->contents, level);
          });
      packing.push_back(std::exchange(filling, spare ? std::move(spare) : std::make_unique<ChunkFrame>()));
    }
    while (packing.size() > in_flight) {
      // Taken out first, so that a write which fails leaves no spent frame behind.
      std::unique_ptr<ChunkFrame> done = std::move(packing.front());
      packing.pop_front();
      ChunkFrame& frame = *done;
      const std::string_view payload = frame.payload.get();
      file.append(FrameKind::chunks, frame.size, payload, frame.listing);
      if (!frame.batch.empty()) put_frame(FrameKind::batch, frame.batch);
      frame.batch.clear();
      if (frame.contents.empty()) {
        noise += frame.size;
      } else {
        noise = payload.size() > frame.size - frame.size / 100 ? noise + frame.size : 0;
        // zstd copies noise three times before it gives up, so some of the next frames are stored without
        // trying.
        untried = std::min(noise / 8, most_untried);
      }
      frame.size = 0;
      frame.contents.clear();
      frame.listing.clear();
      spare = std::move(done);
    }
  }

  void flush() {
    flush_chunks(0);
    if (batch.entries.empty()) return;
    serialize(batch, message);
    put_frame(FrameKind::batch, message);
    batch.clear();
  }

  /// Ends an entry whose tokens are in the batch from `first_token` on.
  void add_entry(Entry entry, std::size_t first_token) {
    entry.tokens = static_cast<std::uint32_t>(batch.tokens.size() - first_token);
    batch.entries.push_back(entry);
    if (batch.size() >= frame_target) flush();
  }

  void add_entry(const Entry& entry, std::initializer_list<Value> values) {
    const std::size_t first = batch.tokens.size();
    for (const Value& value : values) encode(value, batch.tokens, batch.bytes);
    add_entry(entry, first);
  }

  void add_call(const Call& call) {
    const std::size_t first = batch.tokens.size();
    for (const Value& arg : call.args) encode(arg, batch.tokens, batch.bytes);
    encode(call.result, batch.tokens, batch.bytes);
    add_entry({EntryKind::enter, static_cast<std::uint16_t>(call.function), call.thread,
               static_cast<std::int32_t>(call.site)},
              first);
    if (call.status && !call.open)
      add_entry({EntryKind::leave, 0, call.thread, *call.status}, {});
    else
      open[call.thread].push_back(call.status.value_or(0));
  }

  ContainerWriter file;
  Packer packer;
  Batch batch;
  std::string message;
  int level = 1;
  std::uint64_t noise = 0;    ///< the run of bytes that did not shrink
  std::uint64_t untried = 0;  ///< bytes to come that are taken for more of it
  std::size_t helpers = spare_cores();
  std::unique_ptr<ChunkFrame> filling = std::make_unique<ChunkFrame>();
  std::unique_ptr<ChunkFrame> spare;
  std::deque<std::unique_ptr<ChunkFrame>> packing;
  Totals totals;
  std::unordered_set<ChunkId> written;
  std::unordered_map<ThreadId, std::vector<std::int32_t>> open;  ///< the statuses of each thread's open calls
};

Writer::Writer(const std::filesystem::path& path, const Metadata& metadata)
    : state_(std::make_unique<State>(path)) {
  update(metadata);
}

Writer::~Writer() = default;

void Writer::write_chunks(const Step& step, const ChunkStore& store, Chunks which) {
  if (const auto* read = std::get_if<Readback>(&step); read && !read->kept) return;
  for_each_value(step, [&](const Value& value) {
    if (const auto* blob = value.get<Blob>())
      for (const ChunkId& id : blob->chunks)
        if ((which == Chunks::all || store.only_in_memory(id)) && state_->written.insert(id).second)
          write_chunk(id, store.chunk(id));
  });
}

void Writer::write(const Step& step, const ChunkStore& store, Chunks which) {
  State& state = *state_;
  write_chunks(step, store, which);
  tally(step, state.totals);

  const ThreadId thread = thread_of(step);
  if (const auto* call = std::get_if<Call>(&step)) {
    state.add_call(*call);
  } else if (std::holds_alternative<CallEnd>(step)) {
    auto& statuses = state.open[thread];
    if (statuses.empty()) return;
    state.add_entry({EntryKind::leave, 0, thread, statuses.back()}, {});
    statuses.pop_back();
  } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
    state.add_entry({EntryKind::callback_begin, 0, thread, begin->status},
                    {Callback{begin->callback}, begin->message});
  } else if (const auto* write = std::get_if<HostWrite>(&step)) {
    state.add_entry({EntryKind::host_write, 0, thread}, {write->range});
  } else if (const auto* read = std::get_if<Readback>(&step)) {
    state.add_entry({EntryKind::readback, 0, thread},
                    {Number{read->call}, Number{read->kept ? 1U : 0U}, read->range});
  } else {
    state.add_entry({EntryKind::callback_end, 0, thread}, {});
  }
}

void Writer::write_entry(const Entry& entry, std::span<const Token> tokens, std::string_view bytes) {
  State& state = *state_;
  const bool is_call = entry.kind == EntryKind::enter;
  if (is_call ? carries_data(describe(FunctionId{entry.function})) : entry.kind == EntryKind::host_write) {
    std::string_view rest = bytes;
    tally(Decoder(tokens, rest).step(entry), state.totals);
  } else if (is_call) {
    ++state.totals.calls;
    if (describe(FunctionId{entry.function}).trait == Trait::launch) ++state.totals.launches;
  }
  const std::size_t first = state.batch.tokens.size();
  state.batch.tokens.insert(state.batch.tokens.end(), tokens.begin(), tokens.end());
  state.batch.bytes += bytes;
  state.add_entry(entry, first);
}

void Writer::write_chunk(const ChunkId& id, std::string_view bytes) {
  ChunkFrame& frame = *state_->filling;
  if (frame.size == 0 ? state_->untried >= frame_target : frame.contents.empty())
    frame.raw.add(bytes);
  else
    frame.contents += bytes;
  state_->untried -= std::min<std::uint64_t>(state_->untried, bytes.size());
  frame.size += bytes.size();
  frame.listing.push_back({id, bytes.size()});
  if (frame.size >= frame_target || frame.listing.size() == most_chunks_in_frame)
    state_->flush_chunks(state_->helpers);
}

void Writer::set_level(int level) { state_->level = level; }

void Writer::compress_in_turn() { state_->helpers = 0; }

void Writer::update(const Metadata& metadata) { state_->put_frame(FrameKind::metadata, serialize(metadata)); }

void Writer::flush() { state_->flush(); }

void Writer::sync() {
  flush();
  state_->file.sync();
}

void Writer::finish(Metadata metadata) {
  flush();
  metadata.totals = state_->totals;
  state_->put_frame(FrameKind::closing, serialize(metadata));
}

const Totals& Writer::totals() const { return state_->totals; }
std::uint64_t Writer::file_size() const { return state_->file.size(); }

}  // namespace clrepro

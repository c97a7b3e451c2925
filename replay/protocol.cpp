#include "replay/protocol.h"

#include <cstring>

#include "base/libraries.h"
#include "base/streams.h"
#include "base/system.h"
#include "replay/wire.h"

namespace clrepro {

namespace {

/// Each message follows its size.
using MessageSize = std::uint32_t;
constexpr MessageSize largest_message = 64 << 20;

void send_message(const Descriptor& line, const std::string& message) {
  const auto size = static_cast<MessageSize>(message.size());
  send_all(line, std::string(reinterpret_cast<const char*>(&size), sizeof size) + message);
}

std::optional<std::string> receive_message(const Descriptor& line, ProcessId& sender) {
  MessageSize size = 0;
  std::string bytes(sizeof size, '\0');
  if (!receive_all(line, bytes, sender)) return std::nullopt;
  std::memcpy(&size, bytes.data(), sizeof size);
  if (size > largest_message) return std::nullopt;
  bytes.resize(size);
  if (!receive_all(line, bytes, sender)) return std::nullopt;
  return bytes;
}

/// Never closed: a driver's thread may have something to say while the process exits.
const Descriptor& line_to_runner() {
  static const auto* const line = new Descriptor(inherited_stream(player_line));
  return *line;
}

struct NoteWriter {
  void operator()(const notes::Hello& hello) { out.setHello(hello.id); }
  void operator()(const notes::Adapted& adapted) { out.setAdapted(wire::as_data(adapted.sentence)); }
  void operator()(const notes::CannotRun& note) {
    note.is_chance ? out.setBadLuck(wire::as_data(note.obstacle))
                   : out.setObstacle(wire::as_data(note.obstacle));
  }
  void operator()(const notes::NeedsConsent&) { out.setNeedsConsent(); }
  void operator()(const notes::AccessLog& log) { out.setAccessLog(wire::as_data(log.bytes)); }
  void operator()(const notes::Done& done) { out.setDone(done.warm); }
  void operator()(const Outcome& outcome) { wire::put(out.initOutcome(), outcome); }
  void operator()(const ListedDevice& listed) {
    auto device = out.initDevice();
    device.setIndex(wire::as_data(listed.index));
    wire::put(device.initDescription(), listed.device);
  }
  void operator()(const notes::Unchecked& note) { out.setUnchecked(wire::as_data(note.sentence)); }
  void operator()(const SeenMemory& seen) {
    auto memory = out.initMemory();
    memory.setCall(seen.call);
    memory.setObject(static_cast<std::uint64_t>(seen.object));
    memory.setHash(seen.hash);
    memory.setBytes(wire::as_data(seen.bytes));
  }
  void operator()(const notes::Thrown& thrown) {
    auto error = out.initError();
    error.setMessage(wire::as_data(thrown.message));
    error.setExitCode(thrown.exit_code);
  }
  void operator()(const notes::Mismatch& note) {
    auto mismatch = out.initMismatch();
    mismatch.setCall(note.call);
    mismatch.setNumber(note.number);
    mismatch.setElementSize(note.element.size);
    mismatch.setElementSort(static_cast<std::uint8_t>(note.element.sort));
    mismatch.setSentence(wire::as_data(note.sentence));
    auto chunks = mismatch.initChunks(note.chunks.size());
    for (unsigned i = 0; i < chunks.size(); ++i) {
      chunks[i].setOffset(note.chunks[i].offset);
      chunks[i].setHash(note.chunks[i].hash);
      chunks[i].setHashWithoutFills(note.chunks[i].hash_without_fills);
      chunks[i].setSeen(wire::as_data(note.chunks[i].seen));
      chunks[i].setExpected(wire::as_data(note.chunks[i].expected));
    }
  }

  schema::PlayerNote::Builder out;
};

PlayerNote note_of(schema::PlayerNote::Reader in) {
  const auto chunk_of = [](schema::PlayerNote::Chunk::Reader chunk) {
    return DifferingChunk{chunk.getOffset(), chunk.getHash(), chunk.getHashWithoutFills(),
                          wire::text(chunk.getSeen()), wire::text(chunk.getExpected())};
  };
  switch (in.which()) {
    case schema::PlayerNote::HELLO:
      return notes::Hello{in.getHello()};
    case schema::PlayerNote::DEVICE:
      return ListedDevice{wire::text(in.getDevice().getIndex()),
                          wire::device_of(in.getDevice().getDescription())};
    case schema::PlayerNote::ADAPTED:
      return notes::Adapted{wire::text(in.getAdapted())};
    case schema::PlayerNote::OBSTACLE:
      return notes::CannotRun{wire::text(in.getObstacle())};
    case schema::PlayerNote::BAD_LUCK:
      return notes::CannotRun{wire::text(in.getBadLuck()), true};
    case schema::PlayerNote::ERROR:
      return notes::Thrown{wire::text(in.getError().getMessage()), in.getError().getExitCode()};
    case schema::PlayerNote::OUTCOME:
      return wire::outcome_of(in.getOutcome());
    case schema::PlayerNote::MISMATCH:
      return notes::Mismatch{in.getMismatch().getCall(),
                             wire::each(in.getMismatch().getChunks(), chunk_of),
                             in.getMismatch().getNumber(),
                             {static_cast<ElementType::Sort>(in.getMismatch().getElementSort()),
                              std::max<std::uint8_t>(in.getMismatch().getElementSize(), 1)},
                             wire::text(in.getMismatch().getSentence())};
    case schema::PlayerNote::UNCHECKED:
      return notes::Unchecked{wire::text(in.getUnchecked())};
    case schema::PlayerNote::MEMORY:
      return SeenMemory{in.getMemory().getCall(), ObjectId{in.getMemory().getObject()},
                        in.getMemory().getHash(), wire::text(in.getMemory().getBytes())};
    case schema::PlayerNote::ACCESS_LOG:
      return notes::AccessLog{wire::text(in.getAccessLog())};
    case schema::PlayerNote::NEEDS_CONSENT:
      return notes::NeedsConsent{};
    case schema::PlayerNote::DONE:
      return notes::Done{in.getDone()};
  }
  throw Error("the player is of another version of clrepro; install clrepro again");
}

PlayerJob job_of(schema::PlayerJob::Reader in) {
  const std::vector<std::string> data = wire::each(in.getData(), wire::text);
  return {.files = {.trace = wire::text(in.getTrace()),
                    .data = {data.begin(), data.end()},
                    .observed = wire::text(in.getObserved()),
                    .sync_log = wire::text(in.getSyncLog())},
          .options = wire::options_of(in.getOptions()),
          .folder = wire::text(in.getFolder()),
          .refuses_cpu = in.getRefusesCpu()};
}

}  // namespace

void send_job(const Descriptor& line, const PlayerJob& job) {
  const auto write = [&](schema::PlayerJob::Builder out) {
    wire::put(out.initOptions(), job.options);
    out.setTrace(wire::as_data(job.files.trace.string()));
    auto data = out.initData(job.files.data.size());
    for (unsigned i = 0; i < data.size(); ++i) data.set(i, wire::as_data(job.files.data[i].string()));
    out.setObserved(wire::as_data(job.files.observed.string()));
    out.setSyncLog(wire::as_data(job.files.sync_log.string()));
    out.setFolder(wire::as_data(job.folder.string()));
    out.setRefusesCpu(job.refuses_cpu);
  };
  send_message(line, wire::write_message<schema::PlayerJob>(write));
}

std::optional<PlayerNote> receive_note(const Descriptor& line, ProcessId& sender) {
  const auto message = receive_message(line, sender);
  if (!message) return std::nullopt;
  return wire::read_message<schema::PlayerNote>(*message, note_of);
}

Progress& join_runner() {
  run_unattended();
  // With it, a Watch sees this process end as it saw the application end. It records nothing here.
  if (std::string ignored; on_windows)
    load_library(
        shipped_file(sizeof(void*) == 4 ? "clrepro-layer32.dll" : "clrepro-layer.dll").string().c_str(),
        ignored);
  static const auto* const page = new SharedPage(inherited_stream(player_progress), sizeof(Progress));
  send_note(notes::Hello{own_process_id()});
  return *static_cast<Progress*>(page->data());
}

std::optional<PlayerJob> receive_job() {
  ProcessId runner = 0;
  const auto message = receive_message(line_to_runner(), runner);
  if (!message) return std::nullopt;
  return wire::read_message<schema::PlayerJob>(*message, job_of);
}

void send_note(const PlayerNote& note) {
  const auto write = [&](schema::PlayerNote::Builder out) { std::visit(NoteWriter{out}, note); };
  send_message(line_to_runner(), wire::write_message<schema::PlayerNote>(write));
}

}  // namespace clrepro

#include "capture/recorder/recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "capture/recorder/versions.h"
#include "capture/variables.h"
#include "format/environment.h"
#include "format/failure.h"
#include "format/tokens.h"
#include "monitor/system.h"

namespace clrepro {
namespace {

/// The recorder has the application's environment and limits, as they were at its first call.
Application with_surroundings(Application application) {
  for (const auto& [variable, setting] : own_environment())
    if (auto value = recorded_value(variable, setting)) application.environment[variable] = *value;
  note_own_limits(application);
  return application;
}

/// From the variables of torchrun, Open MPI, MPICH and Slurm. An inner launcher comes first.
void note_rank(Metadata& metadata) {
  for (const auto& [rank, ranks] : {std::pair("RANK", "WORLD_SIZE"),
                                    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                    {"PMI_RANK", "PMI_SIZE"},
                                    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (variable::text(rank).empty() || variable::text(ranks).empty()) continue;
    const auto number = [](const char* name) {
      return std::strtoul(std::string(variable::text(name)).c_str(), nullptr, 10);
    };
    if (number(ranks) < 2 || number(rank) >= number(ranks)) return;
    metadata.rank = number(rank);
    metadata.ranks = number(ranks);
    return;
  }
}

/// Valid handles and numbers take one token each, and all that stands before `blocking` is of those.
bool waits_for_commands(const Function& row, std::span<const Token> tokens) {
  if (row.trait != Trait::wait && row.trait != Trait::command) return false;
  if (const auto queue = row.find(Role::queue); queue && tokens[*queue].tag != Tag::handle) return false;
  const auto blocking = row.find(Role::blocking);
  return !blocking ? row.trait == Trait::wait
                   : tokens[*blocking].tag == Tag::number && tokens[*blocking].number != 0;
}

bool cancels(const Function& row, std::span<const Token> tokens) {
  return row.meaning == Meaning::set_user_event &&
         tokens[*row.find(Role::subject_event)].tag == Tag::handle &&
         static_cast<std::int32_t>(tokens[*row.find(Role::execution_status)].number) < 0;
}

}  // namespace

Recorder::Recorder(ProcessId process, Application application, SizeLimit limit, bool dormant)
    : dormant_(dormant),
      metadata_{.tool_version = std::string(tool_version()),
                .system = describe_system(),
                .application = with_surroundings(std::move(application))},
      files_(limit),
      origins_(process),
      callers_(process) {
  note_rank(metadata_);
  if (limit.keep != 0 || limit.fits_machine || dormant) state_.emplace();
}

void Recorder::record_to(const std::filesystem::path& path) {
  path_ = path;
  if (!dormant_) files_.begin(path_, metadata_, {}, 0);
}

void Recorder::finish(const Outcome& process, const Ending& ending, std::string test) {
  Metadata metadata = metadata_;
  metadata.suite = suite_.suite();
  metadata.suite.process_test = std::move(test);
  for (CaughtFailure& caught : metadata.suite.caught) callers_.place(caught.outcome);
  metadata.errors = errors_.errors();
  if (ending.how == Ending::How::exited) metadata.exit_code = ending.code;
  metadata.outcome = errors_.verdict(process, ending);
  callers_.place(metadata.outcome);
  files_.finish(std::move(metadata));
  path_.clear();
}

HostState Recorder::host() const {
  HostState host{.last = last_};
  for (const Thread& thread : threads_)
    if (!thread.open.empty()) {
      host.open.push_back(thread.open.back().place);
      host.open.back().in_callback = thread.open.back().callbacks > 0;
    }
  return host;
}

Recorder::Thread& Recorder::thread(ThreadId id) {
  const auto position = static_cast<std::size_t>(id);
  if (position >= threads_.size()) threads_.resize(position + 1);
  return threads_[position];
}

void Recorder::note_gap(NotedGap gap) {
  files_.add_gap(std::move(gap));
  files_.update(metadata_);
}

/// For a trace that is cut before its closing frame.
void Recorder::save_call_sites(std::size_t most_unsaved) {
  if (metadata_.call_sites.size() - sites_in_files_ <= most_unsaved) return;
  files_.update(metadata_);
  sites_in_files_ = metadata_.call_sites.size();
}

void Recorder::take_enter(const Received& message, Thread& thread) {
  Entry entry = message.header.entry;
  entry.set_call_site(callers_.site_of(calls_, metadata_.call_sites));
  save_call_sites(sites_in_files_ / 8);
  const Function& row = describe(FunctionId{entry.function});
  if (std::exchange(metadata_.api, row.api) != row.api) files_.update(metadata_);
  last_ = {calls_++, row.id, thread.id};
  OpenCall& open = thread.open.emplace_back(OpenCall{*last_, waits_for_commands(row, message.tokens)});
  if (row.trait != Trait::query) ++progress_;
  if (cancels(row, message.tokens)) {
    errors_.see_cancellation();
    suite_.see_cancellation();
  }

  const bool for_state = state_ && row.trait != Trait::query && row.trait != Trait::launch;
  const bool about_programs = BinaryOrigins::concerns(row);
  if (!for_state && !about_programs && !sources_)
    return files_.write_entry(entry, message.tokens, message.bytes);

  if (about_programs && !sources_) sources_ = std::make_shared<ChunkStore>();
  const auto store = sources_ ? std::exchange(sources_, nullptr) : no_sources_;
  std::string_view bytes = message.bytes;
  Step step = Decoder(message.tokens, bytes).step(entry);
  Call& call = std::get<Call>(step);
  if (about_programs)
    for (const Gap& gap : origins_.attach(call, *store, metadata_.device()))
      note_gap({open.place.index, gap.text, false, gap.kind});
  if (store != no_sources_) files_.write_chunks(step, *store);
  if (row.find(Kind::attached)) {
    std::vector<Token> tokens;
    std::string text;
    for (const Value& arg : call.args) encode(arg, tokens, text);
    encode(call.result, tokens, text);
    files_.write_entry(entry, tokens, text);
  } else {
    files_.write_entry(entry, message.tokens, message.bytes);
  }
  if (for_state)
    open.stored = std::make_unique<LiveState::StoredCall>(LiveState::StoredCall{std::move(call), store});
}

void Recorder::take_leave(const Received& message, Thread& thread) {
  const Entry& entry = message.header.entry;
  const OpenCall& open = thread.open.back();
  const Function& row = describe(open.place.function);
  if (row.trait != Trait::query) ++progress_;
  errors_.see_return(row, open.place.index, entry.status, open.waits);
  suite_.see_return(row, open.place.index, entry.status, open.waits);
  if (open.stored) {
    std::string_view bytes = message.bytes;
    Decoder(message.tokens, bytes).finish(entry, open.stored->call);
    state_->see(open.stored->call, open.stored->store);
  }
  thread.open.pop_back();
}

void Recorder::take_entry(const Received& message) {
  const Entry& entry = message.header.entry;
  Thread& sender = thread(entry.thread);
  if (entry.kind == EntryKind::enter) return take_enter(message, sender);
  if (!sender.open.empty()) {
    if (entry.kind == EntryKind::callback_begin) ++sender.open.back().callbacks;
    if (entry.kind == EntryKind::callback_end) --sender.open.back().callbacks;
    if (entry.kind == EntryKind::leave) take_leave(message, sender);
  }
  files_.write_entry(entry, message.tokens, message.bytes);
}

void Recorder::take_device(const Received& message) {
  std::string_view bytes = message.bytes;
  Decoder decoder(message.tokens, bytes);
  const ObjectId platform{decoder.number()};
  const ObjectId id{decoder.number()};
  const std::uint64_t type = decoder.number();
  std::vector<std::string> texts;
  while (!decoder.done()) texts.emplace_back(decoder.value().text());
  Device device = device_from(std::move(texts), type);
  device.platform = platform;
  device.device = id;
  std::erase_if(metadata_.devices, [&](const Device& other) {
    return other.platform == platform && other.device == ObjectId{};
  });
  metadata_.devices.push_back(std::move(device));
  files_.update(metadata_);
}

void Recorder::note_use(ObjectId id) {
  auto& devices = metadata_.devices;
  const auto device = std::ranges::find(devices, id, &Device::device);
  if (device == devices.end() || (device->used && metadata_.device() == &*device)) return;
  device->used = true;
  std::rotate(device, device + 1, devices.end());  // a trace is about the last one used
  files_.update(metadata_);
}

void Recorder::take(const Received& message) {
  const auto number = [&](std::size_t position) { return message.tokens[position].number; };
  switch (message.header.kind) {
    case MessageKind::entry:
      return take_entry(message);
    case MessageKind::chunk:
      ++progress_;
      return files_.write_chunk(message.header.check, message.bytes);
    case MessageKind::source_chunk:
      if (!sources_) sources_ = std::make_shared<ChunkStore>();
      sources_->put_chunk(message.bytes);
      return;
    case MessageKind::thread:
      thread(message.header.entry.thread).id = static_cast<ProcessId>(number(0));
      return;
    case MessageKind::device:
      return take_device(message);
    case MessageKind::device_used:
      return note_use(ObjectId{number(0)});
    case MessageKind::gap:
      return note_gap({number(0), std::string(message.bytes), number(1) != 0});
    case MessageKind::remark:
      suite_.see_remark(message.bytes);
      return errors_.see_remark(message.bytes);
    case MessageKind::test:
      return suite_.see_test(calls_, message.bytes);
    case MessageKind::library:
      if (add_versions(metadata_.libraries, message.bytes)) files_.update(metadata_);
      return;
    case MessageKind::binary:
      return origins_.note_binary(ObjectId{number(0)}, {number(1), number(2)});
    case MessageKind::sync:
      save_call_sites(0);
      return files_.sync();
    case MessageKind::call_stack:
      return callers_.take(message);
    case MessageKind::checkpoint:
      ++checkpoints_;
      if (files_.empty()) errors_ = {};
      if (state_ && !path_.empty())
        files_.begin(path_, metadata_, state_->calls(), calls_, message.tokens.empty() ? 0 : number(0));
      return;
    case MessageKind::restored_call:
      return files_.write_restored_call(message.header.entry, message.tokens, message.bytes);
    case MessageKind::restored_chunk:
      return files_.write_restored_chunk(message.header.check, message.bytes);
    case MessageKind::checkpoint_abandoned:
      return files_.abandon_checkpoint();
    case MessageKind::guard_hit:
      return errors_.see_guard_hit(
          failure_of(static_cast<FunctionId>(number(0)), number(1), std::string(message.bytes),
                     {static_cast<std::uint32_t>(number(2)), static_cast<std::int64_t>(number(3))}));
    case MessageKind::restoring:
      return files_.set_restoring(number(0) != 0, calls_);
  }
}

}  // namespace clrepro

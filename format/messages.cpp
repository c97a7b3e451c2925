#include "format/messages.h"

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <cstring>

#include "base/files.h"
#include "format/limits.h"
#include "trace.capnp.h"

namespace clrepro {
namespace {

capnp::Data::Reader as_data(std::string_view text) {
  return {reinterpret_cast<const kj::byte*>(text.data()), text.size()};
}
std::string text(capnp::Data::Reader bytes) { return {bytes.begin(), bytes.end()}; }

void put(capnp::List<capnp::Data>::Builder list, const std::vector<std::string>& texts) {
  for (unsigned i = 0; i < texts.size(); ++i) list.set(i, as_data(texts[i]));
}

/// Converts each item. Lists of empty structs take no room in a message, so their length needs a limit.
template <class Items, class Convert>
auto each(Items items, Convert convert) {
  if (items.size() > max_list_size) throw Error("a list is too long");
  std::vector<decltype(convert(items[0]))> converted;
  converted.reserve(items.size());
  for (const auto item : items) converted.push_back(convert(item));
  return converted;
}

kj::ArrayPtr<const std::uint64_t> list_of(const std::optional<std::uint64_t>& number) {
  return number ? kj::arrayPtr(&*number, 1) : nullptr;
}
std::optional<std::uint64_t> number_in(capnp::List<std::uint64_t>::Reader list) {
  return list.size() == 0 ? std::nullopt : std::optional(list[0]);
}

void put(schema::Totals::Builder out, const Totals& totals) {
  out.setCalls(totals.calls);
  out.setLaunches(totals.launches);
  out.setSourceBytes(totals.source_bytes);
  out.setDataBytes(totals.data_bytes);
}
Totals totals_of(schema::Totals::Reader in) {
  return {in.getCalls(), in.getLaunches(), in.getSourceBytes(), in.getDataBytes()};
}

void put(schema::Outcome::Builder out, const Outcome& outcome) {
  const Signature& signature = outcome.signature;
  out.setKind(static_cast<schema::Outcome::Kind>(signature.kind));
  out.setSignal(signature.signal);
  out.setCode(signature.code);
  out.setSignatureFunction(as_data(signature.function));
  out.setKernel(as_data(signature.kernel));
  out.setText(as_data(signature.text));
  out.setModule(as_data(signature.module));
  out.setPlace(as_data(signature.place));
  out.setCallers(as_data(signature.callers));
  out.setCall(list_of(outcome.call));
  out.setLaunch(list_of(outcome.launch));
  out.setFaultAddress(list_of(outcome.fault_address));
  out.setFunction(as_data(outcome.function));
  out.setSite(static_cast<schema::Outcome::Site>(outcome.site));
  out.setDetail(as_data(outcome.detail));
  if (outcome.guard) {
    out.initGuard().setArgument(outcome.guard->argument);
    out.getGuard().setOffset(outcome.guard->offset);
  }
  auto stacks = out.initStacks(outcome.stacks.size());
  for (unsigned i = 0; i < stacks.size(); ++i) {
    stacks[i].setThread(as_data(outcome.stacks[i].thread));
    auto frames = stacks[i].initFrames(outcome.stacks[i].frames.size());
    for (unsigned j = 0; j < frames.size(); ++j) {
      const Frame& frame = outcome.stacks[i].frames[j];
      frames[j].setModule(as_data(frame.module));
      frames[j].setOffset(frame.offset);
      frames[j].setSymbol(as_data(frame.symbol));
    }
  }
}

Outcome outcome_of(schema::Outcome::Reader in) {
  if (in.getKind() > schema::Outcome::Kind::CUT_OFF || in.getSite() > schema::Outcome::Site::APPLICATION)
    throw Error("the outcome is of an unknown kind");
  std::uint64_t frames = 0;
  const auto frame_of = [&](schema::Outcome::Frame::Reader frame) {
    if (++frames > max_stack_frames) throw Error("the outcome's stacks are too long");
    return Frame{text(frame.getModule()), frame.getOffset(), text(frame.getSymbol())};
  };
  return {{static_cast<OutcomeKind>(in.getKind()), in.getSignal(), in.getCode(),
           text(in.getSignatureFunction()), text(in.getKernel()), text(in.getText()), text(in.getModule()),
           text(in.getPlace()), text(in.getCallers())},
          number_in(in.getCall()),
          text(in.getFunction()),
          static_cast<Site>(in.getSite()),
          number_in(in.getLaunch()),
          number_in(in.getFaultAddress()),
          in.hasGuard() ? std::optional(GuardHit{in.getGuard().getArgument(), in.getGuard().getOffset()})
                        : std::nullopt,
          each(in.getStacks(),
               [&](auto stack) { return Stack{text(stack.getThread()), each(stack.getFrames(), frame_of)}; }),
          text(in.getDetail())};
}

void put(schema::Reduction::Builder out, const Reduction& reduction) {
  auto history = out.initHistory(reduction.history.size());
  for (unsigned i = 0; i < history.size(); ++i) {
    history[i].setSeconds(reduction.history[i].seconds);
    history[i].setPass(as_data(reduction.history[i].pass));
    put(history[i].initTotals(), reduction.history[i].totals);
  }
  put(out.initChecks(reduction.checks.size()), reduction.checks);
  out.setRuns(reduction.runs);
  out.setFailures(reduction.failures);
  out.setThreads(reduction.threads);
  out.setAnonymized(reduction.anonymized);
}

Reduction reduction_of(schema::Reduction::Reader in) {
  const auto milestone_of = [](schema::Reduction::Milestone::Reader milestone) {
    return Milestone{milestone.getSeconds(), text(milestone.getPass()), totals_of(milestone.getTotals())};
  };
  return {each(in.getHistory(), milestone_of),
          each(in.getChecks(), text),
          in.getRuns(),
          in.getFailures(),
          in.getThreads(),
          in.getAnonymized()};
}

void put(schema::Device::Builder out, const Device& device) {
  out.setPlatform(static_cast<std::uint64_t>(device.platform));
  out.setDevice(static_cast<std::uint64_t>(device.device));
  const std::vector<std::string> texts = texts_of(device);
  put(out.initTexts(texts.size()), texts);
  out.setType(device.type);
  out.setUsed(device.used);
}

Device device_of(schema::Device::Reader in) {
  Device device = device_from(each(in.getTexts(), text), in.getType());
  device.platform = ObjectId{in.getPlatform()};
  device.device = ObjectId{in.getDevice()};
  device.used = in.getUsed();
  return device;
}

void flatten(capnp::MessageBuilder& builder, std::string& message) {
  message.resize(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word));
  kj::ArrayOutputStream stream({reinterpret_cast<kj::byte*>(message.data()), message.size()});
  capnp::writeMessage(stream, builder);
}

/// Cap'n Proto validates lazily, so all reading happens inside `read`.
template <class Root, class Read>
auto read_message(const std::string& message, Read read) {
  try {
    const std::size_t words = message.size() / sizeof(capnp::word);
    capnp::FlatArrayMessageReader reader({reinterpret_cast<const capnp::word*>(message.data()), words},
                                         {.traversalLimitInWords = 4 * words + 1024, .nestingLimit = 8});
    return read(reader.getRoot<Root>());
  } catch (const kj::Exception& exception) {
    throw Error(std::string("a message is malformed: ") + exception.getDescription().cStr());
  }
}

}  // namespace

void Batch::clear() {
  entries.clear();
  tokens.clear();
  bytes.clear();
}

void serialize(const Batch& batch, std::string& message) {
  capnp::MallocMessageBuilder builder(batch.size() / sizeof(capnp::word) + 32);
  auto out = builder.initRoot<schema::Batch>();
  auto entries = out.initEntries(batch.entries.size());
  for (unsigned i = 0; i < entries.size(); ++i) {
    const Entry& entry = batch.entries[i];
    auto slot = entries[i];
    slot.setKind(static_cast<schema::EntryKind>(entry.kind));
    slot.setFunction(entry.function);
    slot.setThread(static_cast<std::uint32_t>(entry.thread));
    slot.setStatus(entry.status);
    slot.setTokens(entry.tokens);
  }
  auto tags = out.initTags(batch.tokens.size());
  auto numbers = out.initNumbers(batch.tokens.size());
  for (unsigned i = 0; i < tags.size(); ++i) {
    tags.set(i, static_cast<schema::Tag>(batch.tokens[i].tag));
    numbers.set(i, batch.tokens[i].number);
  }
  out.setBytes(as_data(batch.bytes));
  flatten(builder, message);
}

void parse(const std::string& message, Batch& batch) {
  batch.clear();
  read_message<schema::Batch>(message, [&](schema::Batch::Reader in) {
    const auto entries = in.getEntries();
    const auto tags = in.getTags();
    const auto numbers = in.getNumbers();
    if (tags.size() != numbers.size() || entries.size() * 16ULL + tags.size() * 10ULL > message.size())
      throw Error("a batch's columns do not agree");
    for (const auto entry : entries)
      batch.entries.push_back({static_cast<EntryKind>(entry.getKind()), entry.getFunction(),
                               ThreadId{entry.getThread()}, entry.getStatus(), entry.getTokens()});
    batch.tokens.resize(tags.size());
    for (unsigned i = 0; i < tags.size(); ++i) batch.tokens[i] = {static_cast<Tag>(tags[i]), numbers[i]};
    batch.bytes.assign(in.getBytes().asChars().begin(), in.getBytes().size());
  });
}

std::string serialize(const Metadata& metadata) {
  capnp::MallocMessageBuilder builder;
  auto out = builder.initRoot<schema::Metadata>();
  out.setToolVersion(as_data(metadata.tool_version));
  out.setDistribution(as_data(metadata.system.distribution));
  out.setKernel(as_data(metadata.system.kernel));
  out.setKernelCommandLine(as_data(metadata.system.kernel_command_line));
  out.setCpu(as_data(metadata.system.cpu));
  put(out.initGpus(metadata.system.gpus.size()), metadata.system.gpus);
  out.setApplication(as_data(metadata.application.name));
  auto environment = out.initEnvironment(metadata.application.environment.size());
  for (unsigned i = 0; const auto& [name, value] : metadata.application.environment)
    environment.set(i++, as_data(name + "=" + value));
  out.setStackLimit(metadata.application.stack_limit);
  auto devices = out.initDevices(metadata.devices.size());
  for (unsigned i = 0; i < devices.size(); ++i) put(devices[i], metadata.devices[i]);
  put(out.initGaps(metadata.gaps.size()), metadata.gaps);
  auto errors = out.initErrors(metadata.errors.size());
  for (unsigned i = 0; i < errors.size(); ++i) {
    errors[i].setCall(metadata.errors[i].call);
    errors[i].setFunction(as_data(metadata.errors[i].function));
    errors[i].setStatus(metadata.errors[i].status);
  }
  put(out.initReduction(), metadata.reduction);
  put(out.initTotals(), metadata.totals);
  put(out.initOutcome(), metadata.outcome);
  std::string message;
  flatten(builder, message);
  return message;
}

Metadata parse_metadata(const std::string& message) {
  return read_message<schema::Metadata>(message, [](schema::Metadata::Reader in) {
    Application application{.name = text(in.getApplication()), .stack_limit = in.getStackLimit()};
    for (const std::string& setting : each(in.getEnvironment(), text))
      if (const auto equals = setting.find('='); equals != std::string::npos)
        application.environment[setting.substr(0, equals)] = setting.substr(equals + 1);
    const auto error_of = [](schema::FailedCall::Reader error) {
      return FailedCall{error.getCall(), text(error.getFunction()), error.getStatus()};
    };
    return Metadata{text(in.getToolVersion()),
                    {text(in.getDistribution()), text(in.getKernel()), text(in.getKernelCommandLine()),
                     text(in.getCpu()), each(in.getGpus(), text)},
                    std::move(application),
                    each(in.getDevices(), device_of),
                    each(in.getGaps(), text),
                    each(in.getErrors(), error_of),
                    reduction_of(in.getReduction()),
                    totals_of(in.getTotals()),
                    outcome_of(in.getOutcome())};
  });
}

}  // namespace clrepro

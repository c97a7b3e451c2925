#include "format/messages.h"

#include "base/files.h"
#include "format/migration.h"
#include "format/wire.h"

namespace clrepro {

namespace {

void put_totals(schema::Totals::Builder out, const Totals& totals) {
  out.setCalls(totals.calls);
  out.setLaunches(totals.launches);
  out.setSourceBytes(totals.source_bytes);
  out.setDataBytes(totals.data_bytes);
}
Totals totals_of(schema::Totals::Reader in) {
  return {in.getCalls(), in.getLaunches(), in.getSourceBytes(), in.getDataBytes()};
}

void put_reduction(schema::Reduction::Builder out, const Reduction& reduction) {
  auto history = out.initHistory(reduction.history.size());
  for (unsigned i = 0; i < history.size(); ++i) {
    history[i].setSeconds(reduction.history[i].seconds);
    history[i].setPass(wire::as_data(reduction.history[i].pass));
    put_totals(history[i].initTotals(), reduction.history[i].totals);
  }
  wire::put(out.initChecks(reduction.checks.size()), reduction.checks);
  out.setRuns(reduction.rate.runs);
  out.setFailures(reduction.rate.failures);
  out.setThreads(reduction.threads);
  out.setAnonymized(reduction.anonymized);
  out.setOriginalCode(wire::as_data(reduction.original_code));
}

Reduction reduction_of(schema::Reduction::Reader in) {
  const auto milestone_of = [](schema::Reduction::Milestone::Reader milestone) {
    return Milestone{milestone.getSeconds(), wire::text(milestone.getPass()),
                     totals_of(milestone.getTotals())};
  };
  return {wire::each(in.getHistory(), milestone_of),
          wire::each(in.getChecks(), wire::text),
          {in.getRuns(), in.getFailures()},
          in.getThreads(),
          in.getAnonymized(),
          wire::text(in.getOriginalCode())};
}

void put_suite(schema::Suite::Builder out, const Suite& suite) {
  out.setProcessTest(wire::as_data(suite.process_test));
  auto tests = out.initTests(suite.tests.size());
  for (unsigned i = 0; i < tests.size(); ++i) {
    tests[i].setCall(suite.tests[i].call);
    tests[i].setName(wire::as_data(suite.tests[i].name));
  }
  auto caught = out.initCaught(suite.caught.size());
  for (unsigned i = 0; i < caught.size(); ++i) {
    wire::put(caught[i].initOutcome(), suite.caught[i].outcome);
    caught[i].setTest(wire::as_data(suite.caught[i].test));
  }
  out.setOverflowed(suite.overflowed);
}

Suite suite_of(schema::Suite::Reader in) {
  const auto start_of = [](schema::Suite::TestStart::Reader start) {
    return TestStart{start.getCall(), wire::text(start.getName())};
  };
  const auto caught_of = [](schema::Suite::CaughtFailure::Reader caught) {
    if (caught.getOutcome().getStacks().size() != 0) throw Error("a caught error has stacks");
    return CaughtFailure{wire::outcome_of(caught.getOutcome()), wire::text(caught.getTest())};
  };
  return {wire::text(in.getProcessTest()), wire::each(in.getTests(), start_of),
          wire::each(in.getCaught(), caught_of), in.getOverflowed()};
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
  out.setBytes(wire::as_data(batch.bytes));
  wire::flatten(builder, message);
}

void parse(const std::string& message, Batch& batch) {
  batch.clear();
  wire::read_message<schema::Batch>(message, [&](schema::Batch::Reader in) {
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
  out.setToolVersion(wire::as_data(metadata.tool_version));
  out.setDistribution(wire::as_data(metadata.system.distribution));
  out.setKernel(wire::as_data(metadata.system.kernel));
  out.setKernelCommandLine(wire::as_data(metadata.system.kernel_command_line));
  out.setApi(static_cast<schema::Metadata::Api>(metadata.api));
  out.setWindows(metadata.system.os == Os::windows);
  out.setExitCode(metadata.exit_code);
  out.setRank(metadata.rank);
  out.setRanks(metadata.ranks);
  out.setNarrow(metadata.application.pointer_bits == 32);
  if (!metadata.system.display_timeout.empty())
    out.setDisplayTimeout(wire::as_data(metadata.system.display_timeout));
  out.setCpu(wire::as_data(metadata.system.cpu));
  wire::put(out.initGpus(metadata.system.gpus.size()), metadata.system.gpus);
  out.setApplication(wire::as_data(metadata.application.name));
  auto environment = out.initEnvironment(metadata.application.environment.size());
  for (unsigned i = 0; const auto& [name, value] : metadata.application.environment)
    environment.set(i++, wire::as_data(name + "=" + value));
  out.setStackLimit(metadata.application.stack_limit);
  out.setMemoryLimit(metadata.application.memory_limit);
  auto devices = out.initDevices(metadata.devices.size());
  for (unsigned i = 0; i < devices.size(); ++i) wire::put(devices[i], metadata.devices[i]);
  out.setHasTypedFacts(true);
  auto gap_texts = out.initGaps(metadata.gaps.size());
  auto gaps = out.initGapFacts(metadata.gaps.size());
  for (unsigned i = 0; i < gaps.size(); ++i) {
    gap_texts.set(i, wire::as_data(metadata.gaps[i].text));
    gaps[i].setCall(wire::list_of(metadata.gaps[i].call));
    gaps[i].setKind(static_cast<schema::Metadata::Gap::Kind>(metadata.gaps[i].kind));
    gaps[i].setIsCallUnknown(metadata.gaps[i].is_call_unknown);
  }
  auto errors = out.initErrors(metadata.errors.size());
  for (unsigned i = 0; i < errors.size(); ++i) {
    errors[i].setCall(metadata.errors[i].call);
    errors[i].setFunction(wire::as_data(metadata.errors[i].function));
    errors[i].setStatus(metadata.errors[i].status);
  }
  put_reduction(out.initReduction(), metadata.reduction);
  put_totals(out.initTotals(), metadata.totals);
  wire::put(out.initOutcome(), metadata.outcome);
  auto sites = out.initCallSites(metadata.call_sites.size());
  for (unsigned i = 0; i < sites.size(); ++i)
    wire::put(sites.init(i, metadata.call_sites[i].size()), metadata.call_sites[i]);
  if (!metadata.libraries.empty())
    wire::put(out.initLibraries(metadata.libraries.size()), metadata.libraries);
  if (!metadata.restores.empty()) {
    auto restores = out.initRestores(metadata.restores.size());
    for (unsigned i = 0; i < restores.size(); ++i) {
      restores[i].setFirst(metadata.restores[i].first);
      restores[i].setEnd(metadata.restores[i].end);
    }
  }
  if (metadata.suite != Suite{}) put_suite(out.initSuite(), metadata.suite);
  std::string message;
  wire::flatten(builder, message);
  return message;
}

Metadata parse_metadata(const std::string& message) {
  return wire::read_message<schema::Metadata>(message, [](schema::Metadata::Reader in) {
    Application application{.name = wire::text(in.getApplication()),
                            .stack_limit = in.getStackLimit(),
                            .memory_limit = in.getMemoryLimit(),
                            .pointer_bits = in.getNarrow() ? 32U : 64U};
    for (const std::string& setting : wire::each(in.getEnvironment(), wire::text))
      if (const auto equals = setting.find('='); equals != std::string::npos)
        application.environment[setting.substr(0, equals)] = setting.substr(equals + 1);
    const auto error_of = [](schema::FailedCall::Reader error) {
      return FailedCall{error.getCall(), wire::text(error.getFunction()), error.getStatus()};
    };
    Metadata metadata{
        wire::text(in.getToolVersion()),
        {wire::text(in.getDistribution()), wire::text(in.getKernel()), wire::text(in.getKernelCommandLine()),
         wire::text(in.getCpu()), wire::each(in.getGpus(), wire::text),
         in.getWindows() ? Os::windows : Os::gnu_linux, wire::text(in.getDisplayTimeout())},
        std::move(application),
        wire::each(in.getDevices(), wire::device_of),
        wire::each(in.getGaps(), [](capnp::Data::Reader text) { return Gap{wire::text(text)}; }),
        wire::each(in.getErrors(), error_of),
        reduction_of(in.getReduction()),
        totals_of(in.getTotals()),
        wire::outcome_of(in.getOutcome()),
        wire::each(in.getCallSites(), wire::call_site_of),
        suite_of(in.getSuite()),
        wire::api_of(in.getApi()),
        wire::each(in.getLibraries(), wire::text),
        wire::each(in.getRestores(), [](auto range) { return CallRange{range.getFirst(), range.getEnd()}; }),
        in.getExitCode(),
        in.getRank(),
        in.getRanks()};
    metadata.outcome.signature.api = metadata.api;
    for (unsigned i = 0; i < std::min<std::size_t>(in.getGapFacts().size(), metadata.gaps.size()); ++i) {
      metadata.gaps[i].call = wire::number_in(in.getGapFacts()[i].getCall());
      metadata.gaps[i].kind = static_cast<Gap::Kind>(in.getGapFacts()[i].getKind());
      metadata.gaps[i].is_call_unknown = in.getGapFacts()[i].getIsCallUnknown();
    }
    if (!in.getHasTypedFacts()) migrate_sentences(metadata);
    return metadata;
  });
}

}  // namespace clrepro

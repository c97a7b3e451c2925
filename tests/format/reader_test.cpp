// Files that are cut, foreign or malformed, and the calls that a death leaves open.
#include "format/reader.h"

#include <gmock/gmock.h>
#include <minizip/zip.h>

#include <numeric>
#include <random>

#include "format/container.h"
#include "format/limits.h"
#include "format/messages.h"
#include "format/text.h"
#include "format/tokens.h"
#include "samples.h"
#include "tests/support/calls.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

class Reading : public ::testing::Test {
 protected:
  std::string refusal() const {
    try {
      read_through(file);
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  }

  /// Writes a good call, then whatever `write` does. Returns what the reader says once it has given that
  /// call.
  std::string damage_after(const std::function<void(Writer&)>& write) {
    Writer writer(file, {});
    writer.write(flush, store);
    write(writer);
    writer.finish(sample_metadata());
    std::string damage;
    const Trace trace = read_through(file, &damage);
    EXPECT_EQ(steps_of(trace), std::vector<Step>{flush});
    EXPECT_EQ(trace.metadata.outcome.kind(), OutcomeKind::cut_off);
    return damage;
  }
  std::string damage_of(const Step& step) {
    return damage_after([&](Writer& writer) { writer.write(step, store); });
  }
  std::string damage_of(const Entry& entry, const std::vector<Token>& tokens) {
    return damage_after([&](Writer& writer) { writer.write_entry(entry, tokens, ""); });
  }

  void zip_up(const std::string& name, const std::string& bytes) const {
    zipFile zip = zipOpen64(file.c_str(), APPEND_STATUS_CREATE);
    zipOpenNewFileInZip(zip, name.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED, 6);
    zipWriteInFileInZip(zip, bytes.data(), bytes.size());
    zipClose(zip, nullptr);
  }

  ScratchFolder folder;
  std::filesystem::path file = folder.path() / "é t.cltrace";
  ChunkStore store;
  Call flush = make_call(FunctionId::clFlush, {{"command_queue", Handle{ObjectId{1}}}});
  Entry flush_entry{EntryKind::enter, static_cast<std::uint16_t>(FunctionId::clFlush)};
};

TEST_F(Reading, RefusesWhatIsNoTrace) {
  EXPECT_THAT(refusal(), HasSubstr("No such file"));
  for (const char* bytes : {"", "kernel void f() {} // and more"}) {
    write_file(file, bytes);
    EXPECT_THAT(refusal(), HasSubstr("is not a clrepro trace"));
  }
  file = folder.path();
  EXPECT_THAT(refusal(), HasSubstr("is not a clrepro trace"));
}

TEST_F(Reading, TellsANewerVersionFromADamagedOne) {
  save_trace({}, file);
  std::string bytes = read_file(file);
  bytes[8] ^= 2;
  write_file(file, bytes);
  EXPECT_THAT(refusal(), HasSubstr("damaged"));
  bytes[12] ^= 2;
  write_file(file, bytes);
  EXPECT_THAT(refusal(), HasSubstr("install a newer clrepro"));
}

TEST_F(Reading, NamesThePlaceOfDamage) {
  Writer writer(file, {});
  const std::uint64_t place = writer.file_size();
  writer.write(flush, store);
  writer.finish({});
  std::filesystem::resize_file(file, place + 40);
  EXPECT_THAT(read_info(file).damage, HasSubstr("cut in the frame at byte " + with_commas(place)));
}

TEST_F(Reading, GivesBackALongRunOfNoiseAndCompressesWhatFollowsIt) {
  constexpr std::size_t noise = std::size_t{20} << 20;
  std::vector<std::uint64_t> words(2 * noise / sizeof(std::uint64_t) + 1);
  std::iota(words.begin(), words.end(), 0);
  std::generate_n(words.begin(), words.size() / 2, std::mt19937_64());
  const std::string_view bytes(reinterpret_cast<const char*>(words.data()), std::span(words).size_bytes());
  Trace trace;
  const Value data = trace.store->put(bytes);
  trace.append(HostWrite{{}, Host({ObjectId{1}, 0, 0, Extent::linear(bytes.size()), data})});
  save_trace(trace, file);
  EXPECT_TRUE(Reader(file).store()->read(data) == bytes);
  EXPECT_LT(std::filesystem::file_size(file), noise * 3 / 2);
}

TEST_F(Reading, KeepsACallThatNeverReturnedAndWhatFollowedIt) {
  Call stuck = flush;
  stuck.status.reset();
  stuck.open = true;
  flush.index = 1;
  flush.thread = ThreadId{1};
  Trace trace;
  trace.append(stuck);
  trace.append(flush);
  save_trace(trace, file);
  EXPECT_EQ(steps_of(read_through(file)), steps_of(trace));
}

TEST_F(Reading, GivesACallWhatItsReturnAdds) {
  Writer writer(file, {});
  writer.write_entry({EntryKind::enter, static_cast<std::uint16_t>(FunctionId::clCreateUserEvent)},
                     {{{Tag::handle, 1}, {Tag::out}, {Tag::null}}}, "");
  writer.write_entry({EntryKind::leave}, {{{Tag::slot, 2}, {Tag::handle, 7}}}, "");
  writer.finish({});
  const Call made = make_call(FunctionId::clCreateUserEvent, {{"context", Handle{ObjectId{1}}}}, ObjectId{7});
  EXPECT_EQ(steps_of(read_through(file)), std::vector<Step>{made});
}

TEST_F(Reading, GivesNoStatusFromAMalformedReturn) {
  Writer writer(file, {});
  writer.write_entry(flush_entry, {{{Tag::handle, 1}, {Tag::null}}}, "");
  writer.write_entry({EntryKind::leave}, {{{Tag::slot, 0}, {Tag::handle, 9}, {Tag::slot, 99}}}, "");
  writer.finish({});
  flush.status.reset();
  EXPECT_EQ(steps_of(read_through(file)), std::vector<Step>{flush});
}

TEST_F(Reading, StopsAtMalformedEntries) {
  EXPECT_THAT(damage_of(flush_entry, {{Tag::handle, 1}}), HasSubstr("too few values"));
  EXPECT_THAT(damage_of(flush_entry, {{}, {}, {}}), HasSubstr("too many values"));
  EXPECT_THAT(damage_of(flush_entry, {{Tag::bytes, 1ULL << 60}}), HasSubstr("more bytes than there are"));
  EXPECT_THAT(damage_of(flush_entry, {{Tag::blob, UINT64_MAX}}), HasSubstr("more bytes than there are"));
  EXPECT_THAT(damage_of(flush_entry, {{Tag::list, 1ULL << 60}}), HasSubstr("malformed"));
  EXPECT_THAT(damage_of(flush_entry, std::vector<Token>(1000, {Tag::list, 1})),
              HasSubstr("nested too deeply"));
  std::vector<Token> just_too_deep(max_nesting + 1, {Tag::list, 1});
  just_too_deep.push_back({Tag::number});
  EXPECT_THAT(damage_of(flush_entry, just_too_deep), HasSubstr("nested too deeply"));
  EXPECT_THAT(damage_of({EntryKind::leave}, {}), HasSubstr("never made"));
  EXPECT_THAT(damage_of({EntryKind{77}}, {}), HasSubstr("unknown kind"));
}

TEST_F(Reading, StopsAtValuesThatDoNotFitTheirParameter) {
  const auto upload = [](std::uint64_t size, const Extent& extent, const Value& contents) {
    return make_call(FunctionId::clEnqueueWriteBuffer,
                     {{"size", Number{size}}, {"ptr", Host({ObjectId{1}, 0, 0, extent, contents})}});
  };
  EXPECT_THAT(damage_of(make_call(FunctionId::clFinish, {{"command_queue", Number{1}}})),
              HasSubstr("clFinish has a malformed command_queue"));
  EXPECT_THAT(damage_of(upload(9, Extent::linear(4), Bytes("four"))), HasSubstr("malformed ptr"));
  EXPECT_THAT(damage_of(upload(9, Extent::linear(9), Bytes("four"))), HasSubstr("does not agree"));
  EXPECT_THAT(damage_of(upload(9, {0, 8, 1ULL << 62, 8}, Null{})), HasSubstr("does not agree"));
  EXPECT_THAT(damage_after([&](Writer& writer) {
                writer.write(upload(300, Extent::linear(300), Blob{300, {{1, 2}}}), store,
                             Writer::Chunks::only_in_memory);
              }),
              HasSubstr("data is missing"));
}

TEST_F(Reading, StopsAtABlobWhoseChunksHaveOtherSizes) {
  Blob blob = *store.put(noise(1, 300)).get<Blob>();
  blob.size = 400;
  EXPECT_THAT(damage_of(HostWrite{{}, Host({ObjectId{1}, 0, 0, Extent::linear(400), blob})}),
              HasSubstr("data is missing"));
}

TEST_F(Reading, KeepsTheInvalidArgumentsOfAnApplication) {
  Trace trace;
  trace.append(make_call(FunctionId::clEnqueueWriteBuffer, {{"buffer", Invalid{0xbad, false}},
                                                            {"size", Number{UINT64_MAX}},
                                                            {"ptr", Invalid{0x10, true}},
                                                            {"num_events_in_wait_list", Number{5}}}));
  save_trace(trace, file);
  EXPECT_EQ(steps_of(read_through(file)), steps_of(trace));
}

TEST_F(Reading, RefusesAFrameThatExpandsTooFar) {
  Packer packer;
  const std::string metadata = serialize(Metadata{});
  ContainerWriter writer(file);
  writer.append(FrameKind::metadata, metadata.size(), packer.pack(metadata, 1));
  writer.append(FrameKind::batch, max_frame_size, "a few bytes");
  EXPECT_THAT(read_info(file).damage, HasSubstr("damaged in the frame"));
}

TEST_F(Reading, RefusesAnOutcomeWithEndlessStacks) {
  Metadata metadata;
  metadata.outcome.stacks.assign(5, {"t", std::vector<Frame>(60000)});
  Writer(file, metadata).finish(metadata);
  EXPECT_THAT(refusal(), HasSubstr("too long"));
}

TEST_F(Reading, StoresRepeatedDataOnceAndZerosWithinTheLimit) {
  Trace trace;
  for (const std::string& bytes : {noise(1, 4 * chunk_size), std::string(64 * chunk_size, '\0')})
    for (int i = 0; i < 5; ++i)
      trace.append(
          HostWrite{{}, Host({ObjectId{1}, 0, 0, Extent::linear(bytes.size()), trace.store->put(bytes)})});
  save_trace(trace, file);
  EXPECT_LT(std::filesystem::file_size(file), 4 * chunk_size + 4096);
  EXPECT_TRUE(data_of(read_through(file)) == data_of(trace));
}

TEST_F(Reading, TakesTheTraceFromAZipWithoutUsingItsName) {
  const Trace trace = sample_trace(std::vector<std::uint64_t>{1, 2, 3});
  save_trace(trace, file);
  const std::filesystem::path outside = folder.path() / "escaped.cltrace";
  zip_up("../../../../../.." + outside.string(), read_file(file));
  EXPECT_EQ(steps_of(read_through(file)), steps_of(trace));
  EXPECT_FALSE(std::filesystem::exists(outside));
}

TEST_F(Reading, RefusesZipsThatAreNoTickets) {
  zip_up("notes.txt", "hello");
  EXPECT_THAT(refusal(), HasSubstr("holds no .cltrace"));
  zip_up("bomb.cltrace", std::string(8 << 20, '\0'));
  EXPECT_THAT(refusal(), HasSubstr("expands more than a ticket can"));
  std::filesystem::resize_file(file, 100);
  EXPECT_THAT(refusal(), HasSubstr("damaged zip"));
}

}  // namespace
}  // namespace clrepro::test

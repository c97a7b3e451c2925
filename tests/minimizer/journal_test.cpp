// The journal, and the messages that it shares with the workers.
#include "minimizer/journal.h"

#include <gtest/gtest.h>

#include "minimizer/workers/protocol.h"

namespace clrepro::test {
namespace {

JournalAnswer answer(const char* text) { return Run{.obstacle = text}; }

class JournalFile : public ::testing::Test {
 protected:
  ScratchFolder folder;
  std::filesystem::path path = folder.path() / "journal";
};

TEST_F(JournalFile, KeepsAllThatCameBeforeACut) {
  Journal(path, "input", false).record("first", answer("1"));
  const std::size_t intact = read_file(path).size();
  Journal(path, "input", false).record("second", answer("2"));
  const std::string bytes = read_file(path);
  for (std::size_t size = intact; size < bytes.size(); ++size) {
    write_file(path, bytes.substr(0, size));
    Journal(path, "input", false).record("third", answer("3"));
    const Journal journal(path, "input", false);
    EXPECT_EQ(journal.find("first"), answer("1"));
    EXPECT_EQ(journal.find("second"), std::nullopt);
    EXPECT_EQ(journal.find("third"), answer("3"));
  }
}

TEST_F(JournalFile, ForgetsTheAnswersForAnotherInput) {
  Journal(path, "input", false).record("first", answer("1"));
  EXPECT_FALSE(Journal(path, "another", false).resumed());
}

TEST_F(JournalFile, ServesOneSearchAtATime) {
  const Journal journal(path, "input", false);
  EXPECT_THROW(Journal(path, "input", false), Error);
}

TEST_F(JournalFile, TellsARebootFromAKill) {
  Journal(path, "input", true).begin("killed");
  Journal(path, "input", true, "an earlier boot").begin("frozen");
  const Journal journal(path, "input", true);
  EXPECT_EQ(journal.fate("killed"), Journal::Fate::killed);
  EXPECT_EQ(journal.fate("frozen"), Journal::Fate::machine_down);
  EXPECT_EQ(journal.fate("other"), Journal::Fate::unknown);
}

TEST_F(JournalFile, KeepsWhatTheToolsSaid) {
  const JournalAnswer simulation =
      SimulationSummary{false,
                        "too slow",
                        Seconds(4),
                        {{{FindingKind::race, true, false}, 2}, {{FindingKind::other, false, true}, 1}}};
  const JournalAnswer diagnostics = DiagnosticCounts{{{}, 1}, {{"uninitialized", true}, 3}};
  Journal(path, "input", false).record("oclgrind", simulation);
  Journal(path, "input", false).record("clang", diagnostics);
  const Journal journal(path, "input", false);
  EXPECT_EQ(journal.find("oclgrind"), simulation);
  EXPECT_EQ(journal.find("clang"), diagnostics);
}

TEST(Protocol, CarriesOrdersAndReplies) {
  const auto delivered = [](const std::string& message) {
    const std::string bytes = frame(message);
    std::string_view rest = bytes;
    return unframe(rest).value();
  };
  const RunOptions options{.place = {"0:1", Seconds(1.5), {{"A", "b=c"}}},
                           .reference = "rusticl",
                           .time_limit = Seconds(9),
                           .guard = true,
                           .warm = true,
                           .finish_each = true,
                           .fill = 7,
                           .observe = RunOptions::all_calls};
  for (const WorkerOrder& order :
       {WorkerOrder(ChunkOrder{std::string(3, '\0')}), WorkerOrder(JobOrder{options, "trace"})})
    EXPECT_EQ(parse_order(delivered(serialize(order))), order);
  const clrepro::Run run{.outcome = {.signature = {OutcomeKind::crash, 11}, .call = 7},
                         .device = {.name = "gpu"},
                         .obstacle = "obstacle",
                         .exit_code = 2,
                         .adaptations = {"adapted"},
                         .reads = {3, 1, 9},
                         .output = "printed",
                         .fresh = false,
                         .frozen = true,
                         .seconds = Seconds(2),
                         .longest_wait = Seconds(0.25),
                         .observed = "seen"};
  for (const WorkerReply& reply : {WorkerReply(), WorkerReply(run)})
    EXPECT_EQ(parse_reply(delivered(serialize(reply))), reply);
}

TEST(Protocol, NeverDeliversADamagedMessage) {
  const std::string bytes = frame(serialize(JobOrder{{.place = {"0:1"}}, "trace"}));
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string damaged = bytes;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ 1 << bit % 8);
    std::string_view rest = damaged;
    try {
      EXPECT_EQ(unframe(rest), std::nullopt);
    } catch (const Error& error) {
      EXPECT_NE(std::string_view(error.what()).find("malformed"), std::string_view::npos);
    }
  }
}

}  // namespace
}  // namespace clrepro::test

// The journal, and the messages that it shares with the workers.
#include "minimizer/journal.h"

#include <gtest/gtest.h>

#include "minimizer/workers/protocol.h"

namespace clrepro::test {
namespace {

class JournalFile : public ::testing::Test {
 protected:
  ScratchFolder folder;
  std::filesystem::path path = folder.path() / "journal";
};

TEST_F(JournalFile, KeepsAllThatCameBeforeACut) {
  Journal(path, "input", false).record("first", {"1"});
  const std::size_t intact = read_file(path).size();
  Journal(path, "input", false).record("second", {"2"});
  const std::string bytes = read_file(path);
  for (std::size_t size = intact; size < bytes.size(); ++size) {
    write_file(path, bytes.substr(0, size));
    Journal(path, "input", false).record("third", {"3"});
    const Journal journal(path, "input", false);
    EXPECT_EQ(journal.find("first"), Message{"1"});
    EXPECT_EQ(journal.find("second"), std::nullopt);
    EXPECT_EQ(journal.find("third"), Message{"3"});
  }
}

TEST_F(JournalFile, ForgetsTheAnswersForAnotherInput) {
  Journal(path, "input", false).record("first", {"1"});
  EXPECT_FALSE(Journal(path, "another", false).resumed());
}

TEST_F(JournalFile, ServesOneSearchAtATime) {
  const Journal journal(path, "input", false);
  EXPECT_THROW(Journal(path, "input", false), Error);
}

TEST_F(JournalFile, TellsARebootFromAKill) {
  Journal(path, "input", true).begin("killed");
  write_file(path, read_file(path) + frame({"begin", "frozen", "an earlier boot"}));
  const Journal journal(path, "input", true);
  EXPECT_EQ(journal.fate("killed"), Journal::Fate::killed);
  EXPECT_EQ(journal.fate("frozen"), Journal::Fate::machine_down);
  EXPECT_EQ(journal.fate("other"), Journal::Fate::unknown);
}

TEST(Protocol, CarriesOrdersAndReplies) {
  const auto delivered = [](const Message& message) {
    const std::string bytes = frame(message);
    std::string_view rest = bytes;
    return unframe(rest).value();
  };
  const WorkerJob job{Seconds(1.5), true, false, true, false, WorkerJob::all_calls};
  for (const Order& order : {Order(SetupOrder{"0:1", "rusticl", true}),
                             Order(ChunkOrder{std::string(3, '\0')}), Order(JobOrder{job, "trace"})})
    EXPECT_EQ(order_from(delivered(to_message(order))), order);
  const Reply reply{{.signature = {OutcomeKind::crash, 11}, .call = 7},
                    {.name = "gpu"},
                    "obstacle",
                    125,
                    false,
                    true,
                    Seconds(2),
                    Seconds(0.25),
                    "seen"};
  EXPECT_EQ(reply_from(delivered(to_message(reply))), reply);
}

TEST(Protocol, NeverDeliversADamagedMessage) {
  const std::string bytes = frame(to_message(SetupOrder{"0:1", "rusticl", true}));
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

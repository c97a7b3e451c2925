// Releases up to 0.2.0 wrote some facts only as sentences. The texts here are theirs.
#include "format/migration.h"

#include <gmock/gmock.h>

namespace clrepro::test {
namespace {

Outcome migrated(Outcome outcome) {
  Metadata metadata;
  metadata.outcome = std::move(outcome);
  migrate_sentences(metadata);
  return metadata.outcome;
}

TEST(Migration, InventsNoCallForAGapOfTheFirstRelease) {
  Metadata metadata;
  metadata.gaps = {{"an image has mip levels: they replay on level 0"}};
  migrate_sentences(metadata);
  EXPECT_EQ(to_string(metadata.gaps.at(0)), "an image has mip levels: they replay on level 0");
}

TEST(Migration, GivesEachGapItsCallAndItsKind) {
  Metadata metadata;
  metadata.gaps = {{"call 12: a program was loaded as a binary; record with --from-source"},
                   {"before call 0: a program was loaded as a binary"},
                   {"call 7: the recording stopped before the application did: the disk is full"}};
  migrate_sentences(metadata);
  EXPECT_THAT(metadata.gaps,
              testing::ElementsAre(Gap{"a program was loaded as a binary; record with --from-source", 12,
                                       Gap::Kind::cached_binary},
                                   Gap{"a program was loaded as a binary", std::nullopt, Gap::Kind::binary},
                                   Gap{"the recording stopped before the application did: the disk is full",
                                       7, Gap::Kind::lost_recording}));
}

TEST(Migration, TurnsTheWordsOfASymptomIntoItsKindAndLeavesADriversMessageAlone) {
  const Outcome overflow = migrated({.signature = {.kind = OutcomeKind::crash, .text = "stack overflow"}});
  EXPECT_EQ(overflow.signature.symptom, Symptom::stack_overflow);
  EXPECT_EQ(message_of(overflow.signature), "stack overflow");
  const Outcome aborted = {.signature = {.kind = OutcomeKind::crash, .text = "Assertion `n > 0' failed."}};
  EXPECT_EQ(migrated(aborted), aborted);
}

TEST(Migration, FindsTheReferenceOfAWrongResult) {
  EXPECT_EQ(migrated({.signature = {.kind = OutcomeKind::wrong_result},
                      .detail = "3 of 4 words differ; the reference device is Oclgrind"})
                .reference,
            "Oclgrind");
}

}  // namespace
}  // namespace clrepro::test

// The verdict on programs whose cause is known, on real drivers.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

class KnownCause : public Session {
 protected:
  Result explain(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"explain", "app.cltrace", "--json"});
    return clrepro(flags);
  }
  Result explained(const std::string& scenario, std::vector<std::string> flags = {}) const {
    record({app("misuses"), scenario});
    return explain(std::move(flags));
  }
  static Result expect_bug(const Result& result, const std::string& kind) {
    EXPECT_EQ(result.field("/verdict"), "application") << result;
    EXPECT_EQ(result.field("/findings/0/kind"), kind);
    return result;
  }
  const std::string pocl = "/etc/OpenCL/vendors/pocl.icd";
};

TEST_F(KnownCause, CommandsThatNothingOrdersAreNamedBoth) {
  for (const char* scenario : {"out_of_order", "unordered_queues"}) {
    const Result result = expect_bug(explained(scenario, {"--no-replay"}), "unordered-access");
    EXPECT_LT(result.number("/findings/0/calls/0"), result.number("/findings/0/calls/1"));
    EXPECT_THAT(result.field("/reason"), HasSubstr("clEnqueueNDRangeKernel"));
  }
  EXPECT_EQ(explained("ordered_queues", {"--no-replay"}).field("/findings"), "[]");
}

TEST_F(KnownCause, AKernelThatTwoThreadsSetUp) { expect_bug(explained("shared_kernel"), "shared-kernel"); }

TEST_F(KnownCause, ResultsThatMayDifferBlameNobody) {
  use(Driver::rusticl);
  for (const char* scenario : {"fused", "tickets"}) {
    const Result result = explained(scenario, {"--reference", pocl});
    EXPECT_EQ(result.field("/outcome/kind"), "wrong-result") << result;
    EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  }
}

TEST_F(KnownCause, AnOverrunThatFollowsFromAWrongResultIsTheDrivers) {
  use(Driver::rusticl);
  record({app("misuses"), "short_count"}, {"--guard"});
  const Result result = explain({"--against", pocl});
  EXPECT_EQ(result.field("/outcome/kind"), "out-of-bounds");
  EXPECT_EQ(result.field("/verdict"), "driver") << result;
}

TEST_F(KnownCause, AnOverrunThatFollowsFromACheckpointsMemoryIsNobodys) {
  use(Driver::rusticl);
  record({app("misuses"), "old_short_count"}, {"--guard", "--keep", "1M"});
  ASSERT_EQ(count(recorded()).launches, 1U);
  const Result result = explain({"--against", pocl});
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  EXPECT_THAT(result.field("/reason"), testing::HasSubstr("memory from a checkpoint"));
}

TEST_F(KnownCause, AnOverrunThatFollowsFromALostWriteIsTheDrivers) {
  use(Driver::faulty);
  environment.insert({{"FAULT", "drop"}, {"FAULT_AT", "write"}});
  record({app("misuses"), "written_indices"}, {"--guard"});
  const Result result = explain({"--against", pocl});
  EXPECT_EQ(result.field("/outcome/kind"), "out-of-bounds");
  EXPECT_EQ(result.field("/verdict"), "driver") << result;
}

TEST_F(KnownCause, AGuardZoneThatTheDriverDidNotFillIsNoHit) {
  record({app("misuses"), "ordered_queues"});
  use(Driver::faulty);
  environment.insert({{"FAULT", "drop"}, {"FAULT_AT", "write"}});
  EXPECT_EQ(replay({"--guard"}).field("/outcome/kind"), "ok");
}

TEST_F(KnownCause, AFeatureThatTheDeviceLacksBlamesNobody) {
  const Result result = explained("partition");
  EXPECT_EQ(result.field("/outcome/kind"), "api-error");
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
}

TEST_F(KnownCause, ACallThatWasNotRecordedBlamesNobody) {
  use(Driver::faulty);
  environment["FAULT"] = "pointers";
  const Result result = explained("unknown_setter");
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  EXPECT_THAT(result.field("/reason"), HasSubstr("clSetKernelArgDevicePointerEXT"));
}

TEST_F(KnownCause, ASourceThatChangesUnderItsWrite) {
  expect_bug(explained("reused_source", {"--no-replay"}), "changed-host-memory");
  const Result checked = record({app("misuses"), "changed_source"}, {"--check"});
  EXPECT_THAT(checked.err, HasSubstr("changed-host-memory"));
  EXPECT_EQ(replay().field("/outcome/kind"), "invalid");
}

TEST_F(KnownCause, ABufferThatNothingWrote) {
  const Result result = expect_bug(explained("unset_output"), "uninitialized");
  EXPECT_EQ(result.number("/findings/0/argument"), 1);
  EXPECT_EQ(result.number("/findings/0/line"), 3);
  EXPECT_EQ(result.field("/findings/0/text"), "sum[i] += in[i];");
}

TEST_F(KnownCause, NoLineIsQuotedThatWasNotCompiled) {
  const Result result = expect_bug(explained("unset_output_in_else", {"--no-replay"}), "uninitialized");
  EXPECT_THAT(result.out, testing::Not(HasSubstr("sum[i] -= in[i]")));
}

TEST_F(KnownCause, AnArgumentOfTheWrongSizeOrSortNeedsNoSecondDriver) {
  for (const Driver driver : {Driver::pocl, Driver::rusticl})
    for (const char* scenario : {"narrow_argument", "array_for_buffer"}) {
      use(driver);
      EXPECT_EQ(expect_bug(explained(scenario), "invalid-argument").number("/findings/0/argument"), 1);
    }
}

TEST_F(KnownCause, AnObjectOfAnotherTypeOrContext) {
  expect_bug(explained("program_for_kernel"), "invalid-call");
  expect_bug(explained("foreign_argument", {"--no-replay"}), "invalid-call");
  use(Driver::rusticl);
  EXPECT_THAT(explained("buffer_for_image").out, HasSubstr("something other than an image for `m`"));
}

TEST_F(KnownCause, PointersThatTheTraceLacksBlameNoDriver) {
  const Result result = explained("bytes_for_binaries");
  EXPECT_EQ(result.field("/outcome/kind"), "crash") << result;
  EXPECT_EQ(result.field("/verdict"), "unknown");
}

TEST_F(KnownCause, ALengthThatTheDriverPutsUpWithDoesNotCrashTheRecording) {
  use(Driver::rusticl);
  EXPECT_EQ(record({app("misuses"), "overlong_source"}).code, 0);
}

TEST_F(KnownCause, AnAbortForADamagedHeapIsNoReactionToAnError) {
  record({app("misuses"), "heap_damage_after_error"});
  EXPECT_EQ(recorded().metadata.outcome.signature.symptom, Symptom::heap_corruption);
}

TEST_F(KnownCause, GuardsTakeNoFreedMemoryForAnOverrun) {
  EXPECT_THAT(record({app("misuses"), "freed_lent_memory"}, {"--guard"}).err, HasSubstr("runs unguarded"));
  expect_bug(explain(), "freed-host-memory");
}

TEST_F(KnownCause, ABufferThatWasFilledOrWrittenInPartsIsInitialized) {
  EXPECT_EQ(explained("stored_in_parts").field("/findings"), "[]");
  EXPECT_EQ(replay({"--check"}).field("/outcome/kind"), "ok");
}

TEST_F(KnownCause, AReadIntoAShortArray) {
  const Result result = expect_bug(explained("short_array"), "host-overrun");
  EXPECT_THAT(result.field("/reason"), ::testing::ContainsRegex("65,536.*16,3[89][0-9]"));
}

TEST_F(KnownCause, ALeakUnderAMemoryLimit) {
  record({"sh", "-c", "ulimit -v 3145728; exec \"$0\" leak", app("misuses")});
  EXPECT_THAT(expect_bug(explain({"--no-replay"}), "leak").field("/reason"), HasSubstr("a limit of 3"));
}

TEST_F(KnownCause, MemoryThatFillsTheLimitUnreadIsNamedAndBlamesNobody) {
  record({"sh", "-c", "ulimit -v 3145728; exec \"$0\" load_too_much", app("misuses")});
  const Result result = explain({"--no-replay"});
  EXPECT_EQ(result.field("/verdict"), "unknown") << result;
  EXPECT_EQ(result.field("/findings/0/kind"), "leak") << result;
}

TEST_F(KnownCause, ANullThatAFailedCallReturned) {
  const Result ran = record({app("misuses"), "ignored_error"});
  const Result result = expect_bug(explain(), "earlier-error");
  EXPECT_THAT(result.field("/reason"), HasSubstr("returned null because clCreateBuffer"));
  EXPECT_EQ("line " + result.field("/findings/0/line") + "\n", ran.out);
}

TEST_F(KnownCause, AnErrorThatTheApplicationLivedWithIsNoFailure) {
  EXPECT_EQ(record({app("misuses"), "expected_error"}).code, 1);
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
  EXPECT_EQ(recorded().metadata.errors.size(), 1U);
}

TEST_F(KnownCause, ARaceHasBothItsLines) {
  const Result result = expect_bug(explained("missing_barrier"), "race");
  EXPECT_EQ(result.number("/findings/0/line"), 4);
  EXPECT_EQ(result.field("/findings/0/other_text"), "out[i] = tile[63 - i];");
}

TEST_F(KnownCause, ALaterContextHidesNoFault) { expect_bug(explained("second_context"), "invalid-access"); }

TEST_F(KnownCause, MoreLocalMemoryThanTheDeviceHas) {
  expect_bug(explained("much_local_memory", {"--no-replay"}), "device-limit");
}

TEST_F(KnownCause, LentMemoryThatIsLessAlignedThanItsType) {
  expect_bug(explained("odd_lent_memory", {"--no-replay"}), "misaligned");
}

TEST_F(KnownCause, OclgrindIsADeviceByName) {
  record({app("misuses"), "ordered_queues"});
  EXPECT_EQ(replay({"--reference", "oclgrind"}).code, 0);
  EXPECT_EQ(replay({"--check"}).code, 0);
  EXPECT_THAT(replay({"--device", "oclgrind"}).field("/device/name"), HasSubstr("Oclgrind"));
}

}  // namespace
}  // namespace clrepro::test

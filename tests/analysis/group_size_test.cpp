// Launches that leave the size of their work-groups to the driver, which Oclgrind by itself makes one.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

class DriversGroups : public Session {
 protected:
  Result explained(const std::string& statements, const std::string& attribute = "") const {
    write_file(path("kernel.cl"), attribute + " kernel void run(global int* v) {\n  " + statements + "\n}\n");
    record({app("run_source"), "kernel.cl", "", work_items});
    return clrepro({"explain", "app.cltrace", "--json"});
  }

  std::string work_items = "64";
};

TEST_F(DriversGroups, AnOverrunOfLocalMemoryIsTheApplications) {
  const Result result =
      explained("local int slots[1]; local int* volatile p = slots; p[get_local_id(0) << 26] = 1;");
  EXPECT_EQ(result.field("/outcome/kind"), "crash") << result;
  EXPECT_EQ(result.field("/verdict"), "application");
  EXPECT_EQ(result.field("/findings/0/kind"), "invalid-access");
}

TEST_F(DriversGroups, RacesAndDivergenceWithinAGroupAreFound) {
  const Result race =
      explained("local volatile int last; last = get_global_id(0); v[get_global_id(0)] = last;");
  EXPECT_EQ(race.field("/findings/0/kind"), "race") << race;
  const Result divergence = explained("if (get_global_id(0) % 2) barrier(CLK_GLOBAL_MEM_FENCE);");
  EXPECT_EQ(divergence.field("/findings/0/kind"), "divergence") << divergence;
}

TEST_F(DriversGroups, ACrashInGroupsOfTheSizeThatTheDriverPicksIsTheApplications) {
  environment["POCL_MAX_PTHREAD_COUNT"] = "1";
  work_items = "4096";
  const Result result = explained("if (get_local_size(0) > 256) v[1L << 40] = 1;");
  EXPECT_EQ(result.field("/outcome/kind"), "crash") << result;
  EXPECT_EQ(result.field("/verdict"), "application");
  EXPECT_EQ(result.number("/findings/0/element"), 1L << 40);
}

TEST_F(DriversGroups, TheyFitTheLocalMemoryThatTheHostGives) {
  record({app("misuses"), "sized_scratch"});
  const Result result = replay({"--check"});
  EXPECT_EQ(result.field("/outcome/kind"), "ok") << result;
}

TEST_F(DriversGroups, ASizeThatTheKernelRequiresStays) {
  use(Driver::rusticl);
  const Result result = explained(
      "local int slots[4]; slots[get_local_id(0)] = 1; v[get_global_id(0)] = slots[get_local_id(0)];",
      "__attribute__((reqd_work_group_size(4, 1, 1)))");
  EXPECT_EQ(result.field("/findings"), "[]") << result;
  EXPECT_THAT(result.field("/unchecked"), testing::Not(HasSubstr("Oclgrind")));
}

}  // namespace
}  // namespace clrepro::test

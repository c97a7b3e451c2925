// Each form of access, with tests around it, on real drivers. CLREPRO_TEST_DEVICE names another device.
#include "base/files.h"
#include "model/programs/source_programs.h"
#include "model/state/state.h"
#include "replay/opencl/accesses/access_check.h"
#include "replay/runner.h"
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

class AccessForms : public Session, public ::testing::WithParamInterface<std::string> {
 protected:
  AccessReport checked(const std::string& options) {
    environment["FORMS"] = forms_;
    if (!GetParam().ends_with(".icd")) environment.insert_or_assign("OCL_ICD_FILENAMES", GetParam());
    const Result recording = record({app("frames"), "forms"});
    EXPECT_EQ(recording.code, 0) << recording;
    Trace edited = recorded();
    const std::size_t position = source_programs(edited).at(0).built.value();
    Call build = *call_at(edited, position);
    build.replace(Role::options, options);
    edited.steps[position] = std::make_shared<const Step>(std::move(build));
    const RunVariant run = variants_of({.trace = path("app.cltrace")}, never_cancelled);
    return opencl::check_accesses(edited, {.ends_at_fault = false, .finds_unwritten = true},
                                  {.place = {GetParam()}, .verify = options == "-DOVER=0"},
                                  [&](const RunOptions& how) { return run(edited, how); });
  }

  /// For each kernel, the line that is marked for it.
  std::map<std::string, unsigned> marked_lines() const {
    std::map<std::string, unsigned> lines;
    std::istringstream text(read_file(forms_));
    std::string kernel;
    unsigned number = 1;
    for (std::string line; std::getline(text, line); ++number) {
      if (line.starts_with("FORM(")) kernel = line.substr(5, line.find(')') - 5);
      if (const std::size_t mark = line.find("// bad"); mark != std::string::npos)
        lines[line.ends_with("bad") ? kernel : line.substr(mark + 7)] = number;
    }
    return lines;
  }

 private:
  const std::string forms_ = source_file("tests/apps/cases/access_forms.cl");
};

TEST_P(AccessForms, ValidKernelsHaveNoFindingAndTheSameResults) {
  const AccessReport report = checked("-DOVER=0");
  EXPECT_THAT(report.gaps(), ::testing::IsEmpty());
  for (const Finding& finding : report.findings()) ADD_FAILURE() << finding.text;
  EXPECT_EQ(report.run.reads.checked, marked_lines().size());
  EXPECT_EQ(report.run.reads.mismatches, 0U)
      << report.run.changed_reads.at(0).call << ": " << report.run.changed_reads.at(0).sentence;
}

TEST_P(AccessForms, EachBadAccessIsFoundOnItsLineAndKillsNothing) {
  const AccessReport report = checked("-DOVER=1");
  EXPECT_THAT(report.gaps(), ::testing::IsEmpty());
  std::map<std::string, unsigned> lines;
  std::map<std::string, std::string> texts;
  for (const Finding& finding : report.findings()) {
    lines.emplace(finding.kernel, finding.line);
    texts.emplace(finding.kernel, finding.text);
  }
  EXPECT_EQ(lines, marked_lines());
  for (const auto& [kernel, words] : std::map<std::string, std::string>{
           {"subscript", "reads in[64], but `in` has 64 elements"},
           {"before_start", "writes out[-1]"},
           {"through_helper", "reads in[64]"},
           {"vector_load", "reads in[64]"},
           {"constant_array", "reads primes[4], but `primes` has 4 elements"},
           {"private_through_helper", "writes values[4]"},
           {"local_argument", "writes scratch[64]"},
           {"pointer_in_struct", "a pointer that leads into no buffer"},
           {"misaligned", "not aligned"},
           {"no_wait", "without wait_group_events"},
           {"image_write", "writes pixel (0, 8) of `target`, but the image is 8 x 8"},
           {"overflow", "the index overflowed `int`"}})
    EXPECT_THAT(texts[kernel], ::testing::HasSubstr(words));
}

std::vector<std::string> devices() {
  const char* const other = std::getenv("CLREPRO_TEST_DEVICE");
  return other ? std::vector<std::string>{other} : std::vector<std::string>{"pocl.icd", "rusticl.icd"};
}
INSTANTIATE_TEST_SUITE_P(Drivers, AccessForms, ::testing::ValuesIn(devices()));

}  // namespace
}  // namespace clrepro::test

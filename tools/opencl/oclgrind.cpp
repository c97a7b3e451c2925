#include "tools/opencl/oclgrind.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>
#include <sstream>

#include "base/process.h"
#include "format/text.h"
#include "model/editing/dependencies.h"
#include "model/opencl/driver_macros.h"
#include "model/programs/kernel_sources.h"
#include "model/programs/source_lines.h"
#include "tools/opencl/false_reports.h"

namespace clrepro {
namespace {

constexpr std::string_view address_mark = " memory address 0x";

KernelFault fault_of(const std::string& headline) {
  constexpr std::array<std::pair<std::string_view, FindingKind>, 9> kinds = {
      {{"without waiting for events", FindingKind::missing_wait},
       {"not aligned", FindingKind::misaligned},
       {"Invalid read", FindingKind::invalid_access},
       {"Invalid write", FindingKind::invalid_access},
       {"exceeds static array", FindingKind::invalid_access},
       {"Invalid memory", FindingKind::invalid_access},
       {"data race", FindingKind::race},
       {"ninitialized", FindingKind::uninitialized},
       {"divergence", FindingKind::divergence}}};
  const auto* found =
      std::ranges::find_if(kinds, [&](const auto& row) { return headline.find(row.first) != headline.npos; });
  KernelFault fault{
      .kind = found == kinds.end() ? FindingKind::other : found->second,
      .text = headline,
      .is_write = headline.starts_with("Invalid write") || headline.starts_with("Invalid memory store"),
      .is_address = headline.starts_with("Uninitialized address"),
      .is_local = headline.find(" at local memory") != headline.npos,
      .both_write = headline.starts_with("Write-write")};
  // An address holds a buffer's number in its top 16 bits.
  if (const std::size_t at = headline.find(" at global" + std::string(address_mark)); at != headline.npos) {
    const std::uint64_t address = std::strtoull(&headline[headline.find("0x", at)], nullptr, 16);
    if (fault.kind == FindingKind::invalid_access)
      fault.offset = static_cast<std::int64_t>(address << 16) >> 16;
    fault.is_near_null = address < (1 << 20);
  }
  return fault;
}

void add_place(KernelFault& fault, const std::string& place, const std::string& quoted) {
  const auto line = static_cast<unsigned>(std::strtoul(&place[9], nullptr, 10));
  const auto column = static_cast<unsigned>(
      std::strtoul(&place[std::min(place.find("(column "), place.size() - 8) + 8], nullptr, 10));
  if (fault.line != 0 && fault.kind != FindingKind::race) return;
  const std::pair known(fault.line, fault.column);
  if (fault.line != 0)
    std::tie(fault.other_line, fault.other_column) = std::max(known, std::pair(line, column));
  if (fault.line != 0 && known <= std::pair(line, column)) return;
  fault.line = line;
  fault.column = column;
  fault.quoted = quoted.substr(std::min(quoted.find_first_not_of(" \t"), quoted.size()));
  const std::string file = place.substr(std::max(place.find(") of ") + 5, place.rfind('/') + 1));
  fault.file = file == "input.cl:" ? "" : file.substr(0, file.size() - 1);
}

/// Oclgrind's own addresses mean nothing to the reader.
std::string fault_text(const KernelFault& fault) {
  const std::size_t address = fault.text.find(address_mark);
  if (address == std::string::npos) return fault.text;
  const std::size_t space = fault.text.rfind(' ', address - 1);
  const std::string what = fault.text.substr(0, fault.text.rfind(' ', space - 1));
  if (!fault.offset) return fmt::format("{} in{} memory", what, fault.text.substr(space, address - space));
  if (fault.is_near_null) return what + " through a null pointer";
  const auto bytes = static_cast<std::uint64_t>(std::abs(*fault.offset));
  return *fault.offset >= 0 ? fmt::format("{} at byte {} of a buffer", what, with_commas(bytes))
                            : fmt::format("{} at {} bytes before a buffer", what, with_commas(bytes));
}

/// For a reader who does not know Oclgrind's terms; empty where those are plain enough.
std::string plain_text(const KernelFault& fault) {
  if (fault.kind == FindingKind::divergence)
    return fmt::format("in `{}`, only some work-items of a group reach a barrier", fault.kernel);
  if (fault.kind != FindingKind::race) return "";
  return fmt::format("`{}` has a data race in {} memory: {}, and no barrier or atomic orders them",
                     fault.kernel, fault.is_local ? "local" : "global",
                     fault.both_write ? "two work-items write the same element"
                                      : "one work-item reads an element that another writes");
}

/// For each launched kernel whose code depends on a macro that Oclgrind may define otherwise, that macro.
std::map<std::string, std::string> doubtful_macros(const Trace& trace) {
  std::map<std::string, std::string> macros;
  KernelSources sources(*trace.store, opencl::macros_shared_with_simulator);
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    const Kernel* const kernel = call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr;
    if (const auto* definition = kernel ? sources.find(state, *kernel) : nullptr;
        definition && !definition->guess.empty())
      macros.emplace(kernel->name, definition->guess);
  });
  return macros;
}

/// Several programs may have a kernel of that name.
void place_fault(Finding& finding, const KernelFault& fault, const Trace& trace, const State& state,
                 const std::vector<SourceProgram>& programs) {
  std::map<ObjectId, std::vector<std::uint64_t>> launches;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (call.meaning() == Meaning::launch && state.kernel_of(call) && state.kernel_name(call) == fault.kernel)
      launches[state.kernel_of(call)->program].push_back(call.index);
  });
  for (const SourceProgram& program : programs) {
    const std::string line = source_line(program, fault.file, fault.line);
    if (!launches.contains(program.id) ||
        (launches.size() > 1 && (line.empty() || !fault.quoted.starts_with(line))))
      continue;
    finding.program = program.id;
    if (launches[program.id].size() == 1) finding.call = launches[program.id].front();
  }
}

}  // namespace

/// A report is a headline and the indented lines under it.
std::vector<KernelFault> read_faults(const std::string& log) {
  std::vector<KernelFault> faults;
  std::istringstream lines(log);
  for (std::string line, quoted; std::getline(lines, line);) {
    if (line.empty() || line.starts_with("Oclgrind:")) continue;
    if (line[0] != '\t')
      faults.push_back(fault_of(line));
    else if (!faults.empty() && line.starts_with("\tKernel:"))
      faults.back().kernel = line.substr(line.rfind(' ') + 1);
    else if (!faults.empty() && line.starts_with("\tAt line ") && std::getline(lines, quoted))
      add_place(faults.back(), line, quoted);
    else if (!faults.empty() && line.starts_with("\t  "))
      faults.back().instructions += line + '\n';
  }
  return faults;
}

std::uint64_t peak_memory(const Trace& trace) {
  std::map<ObjectId, std::uint64_t> alive;
  std::uint64_t bytes = 0;
  std::uint64_t peak = 0;
  State state(trace.metadata);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    state.apply(position, call);
    const ObjectId made = call.result.id();
    if (const Memory* memory = state.memory(made); memory && memory->root == made && !alive.contains(made))
      bytes += alive[made] = memory->size;
    if (const auto released = alive.find(object_of(call, Access::releases));
        released != alive.end() && state.object(released->first)->references <= 0)
      bytes -= alive.extract(released).mapped();
    peak = std::max(peak, bytes);
  });
  return peak;
}

std::optional<std::filesystem::path> find_oclgrind() {
  const auto program = find_program({"oclgrind"});
  if (!program) return std::nullopt;
  for (const char* folder : {"lib/oclgrind", "lib", "lib64"}) {
    auto library =
        std::filesystem::canonical(*program).parent_path().parent_path() / folder / "liboclgrind-rt-icd.so";
    if (std::filesystem::exists(library)) return library;
  }
  return std::nullopt;
}

std::string doubt_about_macros(const Trace& trace) {
  const auto macros = doubtful_macros(trace);
  if (macros.empty()) return "";
  return fmt::format(
      "the code of `{}` depends on the macro {}, which Oclgrind may define otherwise than the device",
      printable(macros.begin()->first), macros.begin()->second);
}

std::vector<Finding> findings_of(std::vector<KernelFault> faults, const Trace& trace) {
  constexpr std::size_t most_findings = 10;
  if (faults.empty()) return {};
  for (const FindingKind kind :
       {FindingKind::race, FindingKind::divergence, FindingKind::misaligned, FindingKind::invalid_access})
    std::ranges::stable_partition(faults, [&](const KernelFault& fault) { return fault.kind == kind; });
  const State state = state_of(trace);
  const std::vector<SourceProgram> programs = source_programs(trace);
  const FalseReports false_reports(trace);
  const auto macros = doubtful_macros(trace);
  std::vector<Finding> findings;
  std::set<std::tuple<FindingKind, std::string, unsigned, unsigned>> told;
  for (const KernelFault& fault : faults) {
    if (!told.emplace(fault.kind, fault.kernel, fault.line, fault.other_line).second ||
        told.size() > most_findings)
      continue;
    const std::string_view doubt = false_reports.cause_of(fault);
    // It reports each value that comes from an image, so such a report says nothing at all.
    const bool is_noise = doubt == FalseReports::reads_of_images;
    const bool is_sure = fault.kind != FindingKind::other && doubt.empty() && !macros.contains(fault.kernel);
    Finding finding{.kind = fault.kind,
                    .text = fmt::format("Oclgrind finds in `{}`: {}", fault.kernel, fault_text(fault)),
                    .proof = is_sure    ? Proof::proven
                             : is_noise ? Proof::none
                                        : Proof::suspected,
                    .kernel = fault.kernel,
                    .line = fault.line,
                    .file = fault.file,
                    .other_line = fault.other_line,
                    .is_address = std::ranges::any_of(faults, [&](const KernelFault& other) {
                      return other.is_address && other.line == fault.line;
                    })};
    place_fault(finding, fault, trace, state, programs);
    finding.brief = plain_text(fault);
    quote_source(finding, programs, fault.column, fault.other_column);
    if (!doubt.empty()) finding.text += fmt::format(", but it also says that of harmless {}", doubt);
    if (macros.contains(fault.kernel))
      finding.text +=
          fmt::format(", but the code depends on the macro {}, which the device may define otherwise",
                      macros.at(fault.kernel));
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace clrepro

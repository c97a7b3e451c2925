// What a rule is. It is shown each step with the state before it, and reports findings.
#pragma once

#include <memory>

#include "model/finding.h"
#include "model/memory/contents.h"
#include "model/state/happens_before.h"

namespace clrepro::rules {

/// What a breach can account for, other than a failure of its own call.
enum class Harm : std::uint8_t {
  nothing,
  results,   ///< wrong numbers, and a kernel that goes wild on them
  anything,  ///< that comes later, but a refusal or a compiler's failure
  failure,   ///< the rule has itself tied it to the outcome
};

/// The trace, as far as it has been read.
class Scan {
 public:
  explicit Scan(const Trace& scanned) : trace(scanned), state(scanned.metadata), contents(*scanned.store) {}

  /// `finding.text` follows the call's name and number. A call that was refused, or that only asks, does no
  /// harm unless it is the one that fails.
  void report(const Call& call, Finding finding, Harm harm);
  /// With a sentence of its own.
  void report(Finding finding, Harm harm);

  /// Makes a finding that rests on this source a suspicion, if the source depends on a guess.
  static Finding resting_on(const KernelSources::Definition& definition, Finding finding);
  bool fails_in(const Call& call) const { return outcome().failed() && outcome().call == call.index; }
  const Outcome& outcome() const { return trace.metadata.outcome; }
  /// The source of the kernel that the call sets up or launches; null if it is not known.
  const KernelSources::Definition* definition(const Call& call);

  const Trace& trace;
  State state;
  Contents contents;
  HappensBefore order;                        ///< has taken in the step
  std::optional<HappensBefore::Place> place;  ///< of its command
  std::vector<MemoryUse> uses;                ///< of its command
  std::vector<Finding> findings;
};

class Rule {
 public:
  virtual ~Rule() = default;
  virtual void see(Scan& /*scan*/, const Call& /*call*/) {}
  /// For steps that are no calls.
  virtual void see_other(Scan& /*scan*/, const Step& /*step*/) {}
  virtual void end(Scan& /*scan*/) {}
};

/// A rule that remembers nothing.
std::unique_ptr<Rule> for_each_call(void (*check)(Scan&, const Call&));

/// "NAME (call 1,024)".
std::string call_text(const Call& call);

/// In the order of the API's rules.def.
std::vector<std::unique_ptr<Rule>> rules_for(ApiName api);

}  // namespace clrepro::rules

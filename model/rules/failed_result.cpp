// What a failed call returns is null, and must not be used.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

/// No system maps the lowest addresses.
constexpr std::uint64_t null_page = 64 << 10;

bool names_null_object(const Call& call) {
  for (std::size_t i = 0; i < call.row().arity; ++i)
    if (call.row().params[i].kind == Kind::handle && call.args[i].is<Null>()) return true;
  return false;
}

class FailedResult : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    const ObjectType made = call.row().made;
    const bool gives_pointer = made == ObjectType::mapping || made == ObjectType::shared_memory;
    const Call* origin = names_null_object(call) ? origin_of_null(call) : nullptr;
    if (origin && scan.fails_in(call) && scan.outcome().site != Site::application)
      scan.report(call,
                  {.kind = FindingKind::earlier_error,
                   .text = "is given the null that came back because " + failure_text(*origin),
                   .proof = Proof::proven,
                   .earlier_call = origin->index},
                  Harm::nothing);
    const bool failed = call.failed() || (call.status && gives_pointer && call.result.is<Null>());
    if (failed && made != ObjectType::none) unmade_[made] = origin ? origin : &call;
    if (gives_pointer || call.row().trait == Trait::launch)
      null_pointer_ = failed && gives_pointer ? &call : nullptr;
  }

  void end(Scan& scan) override {
    const Outcome& outcome = scan.outcome();
    if (!null_pointer_ || outcome.site != Site::application || !outcome.fault_address) return;
    if (*outcome.fault_address >= std::max(null_page, null_pointer_->find(Role::size).number())) return;
    const Call& origin = *unmade_.at(null_pointer_->row().made);
    Finding finding{
        .kind = FindingKind::earlier_error,
        .text = fmt::format("the crash is at address {:#x}, and {} returned null because {}",
                            *outcome.fault_address, call_text(*null_pointer_), failure_text(origin)),
        .proof = Proof::proven,
        .line = outcome.caller ? outcome.caller->line : 0,
        .file = outcome.caller ? outcome.caller->file : "",
        .call = null_pointer_->index};
    if (&origin != null_pointer_) finding.earlier_call = origin.index;
    scan.report(std::move(finding), Harm::failure);
  }

 private:
  static std::string failure_text(const Call& call) {
    return fmt::format("{} failed{}", call_text(call), call.failed() ? " with " + status_name(call) : "");
  }

  const Call* origin_of_null(const Call& call) const {
    for (std::size_t i = 0; i < call.row().arity; ++i)
      if (const auto found = unmade_.find(call.row().params[i].type);
          found != unmade_.end() && call.row().params[i].kind == Kind::handle && call.args[i].is<Null>())
        return found->second;
    return nullptr;
  }

  std::map<ObjectType, const Call*> unmade_;  ///< the call behind the latest failure to make one
  const Call* null_pointer_ = nullptr;  ///< that returned one, if nothing has been mapped or launched since
};

}  // namespace

std::unique_ptr<Rule> failed_result() { return std::make_unique<FailedResult>(); }

}  // namespace clrepro::rules

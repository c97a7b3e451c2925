#include "analysis/doctor.h"
#include "model/cuda/calls.h"

namespace clrepro {

Trace cuda::probe_trace() {
  Trace trace{.metadata = {.outcome = {.signature = {.kind = OutcomeKind::ok}}, .api = ApiName::cuda}};
  trace.append(make_call(Row::CtxSynchronize));
  return trace;
}

}  // namespace clrepro

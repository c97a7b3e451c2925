// The end of a context, which takes its memory, its modules and their variables with it.
#include "capture/cuda/hooks.h"

namespace clrepro::cuda_layer {
namespace {

CUresult create_context(Invocation& call) {
  call.recording.has_created_context = true;
  return call.forward();
}

/// `is_the_one` says that all the work so far was in this context.
CUresult end_context(Invocation& call, bool is_the_one) {
  Recording& recording = call.recording;
  recording.checkpoints.give_up();
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS || recording.log.contexts.empty()) return status;
  if (!is_the_one) {
    recording.log.note_gap("one of several contexts has ended; in a replay its memory and variables live on");
    return status;
  }
  recording.log.pretend(Row::CtxSynchronize);
  // Pinned memory has gone too, so what unfinished work has brought there cannot be read.
  recording.streams.works.remove_if([](const Work& work) { return work.sort != Work::Sort::host_function; });
  recording.memory.free_all();
  recording.modules.start_afresh();
  recording.arrays.clear();
  recording.views.clear();
  recording.log.contexts.clear();
  return status;
}

CUresult destroy_context(Invocation& call, CUcontext context) {
  const std::set<CUcontext>& used = call.recording.log.contexts;
  return used.contains(context) ? end_context(call, used.size() == 1) : call.forward();
}

CUresult reset_primary_context(Invocation& call, CUdevice device) {
  const Log& log = call.recording.log;
  if (log.contexts.size() == 1 && log.device() != device) return call.forward();
  return end_context(call, log.contexts.size() == 1 && !call.recording.has_created_context);
}

}  // namespace

std::vector<Hook> context_hooks() {
  return {hook<create_context>("cuCtxCreate"), hook<destroy_context>("cuCtxDestroy"),
          hook<reset_primary_context>("cuDevicePrimaryCtxReset")};
}

}  // namespace clrepro::cuda_layer

#include "replay/wire.h"

#include <cmath>

namespace clrepro::wire {

Seconds seconds_of(double number) {
  if (std::isnan(number) || number < 0) throw Error("a message is malformed: it holds an impossible time");
  return Seconds(number);
}

void put(schema::RunOptions::Builder out, const RunOptions& options) {
  out.setDevice(as_data(options.place.device));
  out.setReference(as_data(options.reference));
  out.setTimeout(options.place.timeout.count());
  out.setTimeLimit(options.time_limit.count());
  out.setThreads(options.threads);
  out.setGuard(options.guard);
  out.setCheck(options.check);

  out.setGdb(options.gdb);
  out.setShowOutput(options.show_output);
  out.setWarm(options.warm);
  out.setKeepContext(options.keep_context);
  out.setVerify(options.verify);
  out.setStrict(options.strict);
  out.setFinishEach(options.finish_each);
  out.setBuildAhead(options.build_ahead);
  out.setFill(options.fill);
  out.setObserve(options.observe);
  out.setSanitizer(static_cast<std::uint8_t>(options.sanitizer));
  out.setUnoptimized(options.unoptimized);
  out.setNan(options.nan);
  out.setFirstCall(options.launches.first_call);
  out.setLastCall(options.launches.last_call);
  out.setKernel(as_data(options.launches.kernel));
  out.setAccessPlan(as_data(options.access_plan));
  out.setHashLaunches(options.hash_launches);
  out.setBreakAt(list_of(options.break_at));
  auto memory = out.initMemory(options.memory.size());
  for (unsigned i = 0; i < memory.size(); ++i) {
    memory[i].setBeforeCall(options.memory[i].before_call);
    memory[i].setOffset(options.memory[i].offset);
    memory[i].setSize(options.memory[i].size);
    memory[i].setObject(static_cast<std::uint64_t>(options.memory[i].object));
  }
  auto environment = out.initEnvironment(options.place.environment.size());
  for (unsigned i = 0; const auto& [name, value] : options.place.environment) {
    environment[i].setName(as_data(name));
    environment[i++].setValue(as_data(value));
  }
}

RunOptions options_of(schema::RunOptions::Reader in) {
  const auto variables = each(in.getEnvironment(), [](schema::RunOptions::Variable::Reader variable) {
    return std::pair(text(variable.getName()), text(variable.getValue()));
  });
  const auto request_of = [](schema::RunOptions::MemoryRequest::Reader request) {
    return MemoryRequest{request.getBeforeCall(), ObjectId{request.getObject()}, request.getOffset(),
                         request.getSize()};
  };
  return {.place = {text(in.getDevice()), seconds_of(in.getTimeout()), {variables.begin(), variables.end()}},
          .reference = text(in.getReference()),
          .time_limit = seconds_of(in.getTimeLimit()),
          .threads = in.getThreads(),
          .guard = in.getGuard(),
          .check = in.getCheck(),

          .gdb = in.getGdb(),
          .show_output = in.getShowOutput(),
          .warm = in.getWarm(),
          .keep_context = in.getKeepContext(),
          .verify = in.getVerify(),
          .strict = in.getStrict(),
          .finish_each = in.getFinishEach(),
          .fill = in.getFill(),
          .build_ahead = in.getBuildAhead(),
          .observe = in.getObserve(),
          .nan = in.getNan(),
          .hash_launches = in.getHashLaunches(),
          .memory = each(in.getMemory(), request_of),
          .break_at = number_in(in.getBreakAt()),
          .sanitizer = std::min(Sanitizer{in.getSanitizer()}, Sanitizer::initcheck),
          .unoptimized = in.getUnoptimized(),
          .launches = {in.getFirstCall(), in.getLastCall(), text(in.getKernel())},
          .access_plan = text(in.getAccessPlan())};
}

void put(schema::Run::Builder out, const Run& run) {
  put(out.initOutcome(), run.outcome);
  put(out.initDevice(), run.device);
  out.setObstacle(as_data(run.obstacle));
  out.setExitCode(run.exit_code);
  put(out.initAdaptations(run.adaptations.size()), run.adaptations);
  auto reads = out.initReads();
  reads.setChecked(run.reads.checked);
  reads.setNeverWritten(run.reads.never_written);
  reads.setRounded(run.reads.rounded);
  reads.setUnstable(run.reads.unstable);
  reads.setMismatches(run.reads.mismatches);
  reads.setFirstMismatch(list_of(run.reads.first_mismatch));
  out.setOutput(as_data(run.output));
  out.setFresh(run.fresh);
  out.setFrozen(run.frozen);
  out.setSeconds(run.seconds.count());
  out.setLongestWait(run.longest_wait.count());
  out.setObserved(as_data(run.observed));
  put(out.initUnchecked(run.unchecked.size()), run.unchecked);
  out.setSkippedLaunches(run.skipped_launches);
  put(out.initSuspicions(run.suspicions.size()), run.suspicions);
  put(out.initLimits(run.limits.size()), run.limits);
}

Run run_of(schema::Run::Reader in) {
  const auto reads = in.getReads();
  return {.outcome = outcome_of(in.getOutcome()),
          .device = device_of(in.getDevice()),
          .obstacle = text(in.getObstacle()),
          .exit_code = in.getExitCode(),
          .adaptations = each(in.getAdaptations(), text),
          .reads = {.checked = reads.getChecked(),
                    .never_written = reads.getNeverWritten(),
                    .rounded = reads.getRounded(),
                    .mismatches = reads.getMismatches(),
                    .unstable = reads.getUnstable(),
                    .first_mismatch = number_in(reads.getFirstMismatch())},
          .output = text(in.getOutput()),
          .fresh = in.getFresh(),
          .frozen = in.getFrozen(),
          .seconds = seconds_of(in.getSeconds()),
          .longest_wait = seconds_of(in.getLongestWait()),
          .observed = text(in.getObserved()),
          .unchecked = each(in.getUnchecked(), text),
          .skipped_launches = in.getSkippedLaunches(),
          .suspicions = each(in.getSuspicions(), text),
          .limits = each(in.getLimits(), text)};
}

}  // namespace clrepro::wire

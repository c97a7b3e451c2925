#include "capture/application.h"

#include <array>
#include <atomic>
#include <span>

#include "base/win32/descriptors.h"
#include "capture/layer/win32/injection.h"
#include "capture/variables.h"

namespace clrepro {
namespace {

std::atomic<bool> saw_control_event;

/// The console tells the application too.
BOOL WINAPI note_control_event(DWORD) { return saw_control_event = true; }

}  // namespace

struct RunningApplication::State {
  /// It sets no limit, and only lists the application's descendants.
  win32::Handle job{::CreateJobObjectW(nullptr, nullptr)};
  std::optional<Process> process;
};

RunningApplication::RunningApplication(Launch launch) : state_(std::make_unique<State>()) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
  ::SetInformationJobObject(state_->job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  launch.before_start = [&](HANDLE process, HANDLE thread) {
    const std::filesystem::path layer =
        shipped_file(win32::is_32_bit(process) ? "clrepro-layer32.dll" : "clrepro-layer.dll");
    ::AssignProcessToJobObject(state_->job.get(), process);
    if (!layer::inject(process, thread, layer.parent_path(),
                       win32::widen(*launch.environment[variable::session])))
      throw Error("cannot put the layer into " + launch.argv.front() + "; security software may forbid it");
  };
  state_->process.emplace(launch);
  saw_control_event = false;
  ::SetConsoleCtrlHandler(note_control_event, TRUE);
}

RunningApplication::~RunningApplication() { ::SetConsoleCtrlHandler(note_control_event, FALSE); }

Process& RunningApplication::process() { return *state_->process; }

bool RunningApplication::is_stopped() { return false; }

std::vector<Survivor> RunningApplication::survivors() {
  struct {
    DWORD assigned;
    DWORD listed;
    std::array<ULONG_PTR, 1024> ids;
  } list{};
  ::QueryInformationJobObject(state_->job.get(), JobObjectBasicProcessIdList, &list, sizeof list, nullptr);
  std::vector<Survivor> survivors;
  for (const ULONG_PTR id : std::span(list.ids).first(list.listed)) {
    const win32::Handle handle(::OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, id));
    if (::WaitForSingleObject(handle.get(), 0) != WAIT_TIMEOUT) continue;
    std::string name = win32::module_name(win32::program_of(handle.get()));
    if (name != "clrepro-recorder.exe" && name != "conhost.exe")
      survivors.push_back({static_cast<ProcessId>(id), std::move(name)});
  }
  return survivors;
}

bool RunningApplication::was_interrupted() const { return saw_control_event; }

void RunningApplication::forget_interruption() { saw_control_event = false; }

std::string ways_past_the_layer() {
  return "have a service or an elevated copy of itself do the work, give a child an environment of its own, "
         "or use a driver without a loader";
}

}  // namespace clrepro

#include "base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>

#include <algorithm>

#include "base/streams.h"
#include "base/win32/descriptors.h"
#include "base/win32/remote_memory.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;
using win32::Handle;
using win32::read_from;

constexpr std::array program_extensions = {".exe", ".com", ".bat", ".cmd"};
/// As a shell on Linux gives it for SIGKILL.
constexpr UINT exit_killed = 137;

std::string extension_of(const fs::path& path) { return win32::module_name(path.extension().native()); }

std::optional<fs::path> with_program_extension(const fs::path& path) {
  if (is_executable(path)) return path;
  for (const char* extension : program_extensions)
    if (fs::path file = fs::path(path).concat(extension); is_executable(file)) return file;
  return std::nullopt;
}

/// Like cmd.exe, it looks in the working folder first.
fs::path locate_program(const std::string& name) {
  auto found = with_program_extension(name);
  if (!found && !fs::path(name).has_parent_path()) found = find_program({name});
  return fs::absolute(found.value_or(name));
}

/// cmd.exe runs a batch file, and it has no way to quote some characters.
std::wstring batch_line(const fs::path& file, std::vector<std::string> words) {
  words.front() = file.string();
  std::string line;
  for (const std::string& word : words) {
    if (word.find_first_of("\"%\r\n") != std::string::npos)
      throw Error(fmt::format("cannot give {} to a batch file: cmd.exe would not keep it as text", word));
    // The script sees the quotes too, and a program behind it takes a backslash before one for an escape.
    const std::size_t backslashes = word.size() - (word.find_last_not_of('\\') + 1);
    const bool is_plain = !word.empty() && word.find_first_of(" \t&|<>^(),;=") == std::string::npos;
    line += is_plain ? " " + word : fmt::format(" \"{}{}\"", word, std::string(backslashes, '\\'));
  }
  return win32::widen(fmt::format("cmd.exe /d /v:off /s /c \"{}\"", line.substr(1)));
}

std::wstring environment_block(const Launch& launch) {
  const auto comes_before = [](const std::wstring& first, const std::wstring& second) {
    return ::CompareStringOrdinal(first.c_str(), -1, second.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  };
  std::map<std::wstring, std::optional<std::string>, decltype(comes_before)> settings;
  for (const auto& [name, value] : own_environment()) settings[win32::widen(name)] = value;
  for (const auto& [name, value] : launch.environment) settings[win32::widen(name)] = value;
  std::wstring block;
  for (const auto& [name, value] : settings)
    if (value) block += name + L'=' + win32::widen(*value) + L'\0';
  return block + L'\0';
}

/// The handles that a child gets, and no others: workers start players at the same time.
class Inheritance {
 public:
  explicit Inheritance(std::map<int, int> descriptors) {
    descriptors.insert({{0, 0}, {1, 1}, {2, 2}});
    by_number_.resize(descriptors.rbegin()->first + 1, INVALID_HANDLE_VALUE);
    for (const auto& [theirs, ours] : descriptors) {
      const std::intptr_t original = ::_get_osfhandle(ours);
      if (HANDLE copy = nullptr;
          original > 0 && ::DuplicateHandle(::GetCurrentProcess(), reinterpret_cast<HANDLE>(original),
                                            ::GetCurrentProcess(), &copy, 0, TRUE, DUPLICATE_SAME_ACCESS))
        copies_.push_back(by_number_[theirs] = copy);
    }
    startup.StartupInfo = {.cb = sizeof startup,
                           .dwFlags = STARTF_USESTDHANDLES,
                           .hStdInput = by_number_[0],
                           .hStdOutput = by_number_[1],
                           .hStdError = by_number_[2]};
    SIZE_T size = sizeof attributes_;
    startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes_);
    ::InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
    if (has_any())
      ::UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  copies_.data(), copies_.size() * sizeof(HANDLE), nullptr, nullptr);
  }
  Inheritance(const Inheritance&) = delete;
  Inheritance& operator=(const Inheritance&) = delete;
  ~Inheritance() {
    ::DeleteProcThreadAttributeList(startup.lpAttributeList);
    for (const HANDLE copy : copies_) ::CloseHandle(copy);
  }

  bool has_any() const { return !copies_.empty(); }

  /// The C library makes descriptors of a count, a flag for each, and their handles in the child's width.
  void number_for(const fs::path& program) {
    if (by_number_.size() <= 3) return;
    constexpr char is_open = 1;
    DWORD type = 0;
    const std::size_t width = ::GetBinaryTypeW(program.c_str(), &type) && type == SCS_32BIT_BINARY ? 4 : 8;
    const auto count = static_cast<std::int32_t>(by_number_.size());
    numbers_.append(reinterpret_cast<const char*>(&count), sizeof count).append(count, is_open);
    for (const HANDLE& handle : by_number_) numbers_.append(reinterpret_cast<const char*>(&handle), width);
    startup.StartupInfo.cbReserved2 = numbers_.size();
    startup.StartupInfo.lpReserved2 = reinterpret_cast<BYTE*>(numbers_.data());
  }

  STARTUPINFOEXW startup{};

 private:
  std::vector<HANDLE> by_number_;
  std::vector<HANDLE> copies_;
  std::string numbers_;
  alignas(void*) char attributes_[256];
};

/// Its processes end with our last handle of it, and a crash in one opens no dialog.
Handle isolating_job() {
  Handle job(::CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                            JOB_OBJECT_LIMIT_BREAKAWAY_OK |
                                            JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  ::SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  return job;
}

/// The environment block leads to the process's parameters, and those hold the folder's length and address.
template <class Pointer>
std::wstring folder_in(HANDLE process, std::uint64_t environment_block) {
  const std::uint64_t folder =
      read_from<Pointer>(process, environment_block + 4 * sizeof(Pointer)) + 16 + 5 * sizeof(Pointer);
  const auto path = win32::read_items<wchar_t>(process, read_from<Pointer>(process, folder + sizeof(Pointer)),
                                               read_from<USHORT>(process, folder) / sizeof(wchar_t));
  return {path.begin(), path.end()};
}

}  // namespace

struct Process::State {
  Handle process;
  Handle job;
};

Process::Process(const Launch& launch) : state_(std::make_unique<State>()) {
  if (launch.argv.empty()) throw Error("no program to start");
  fs::path program = locate_program(launch.argv[0]);
  std::wstring line = win32::command_line(launch.argv);
  if (const std::string extension = extension_of(program); extension == ".bat" || extension == ".cmd") {
    if (!is_executable(program))
      throw Error(fmt::format("cannot start {}: there is no such file", launch.argv[0]));
    line = batch_line(program, launch.argv);
    wchar_t system[MAX_PATH] = L"";
    ::GetSystemDirectoryW(system, MAX_PATH);
    program = fs::path(system) / "cmd.exe";
  }
  Inheritance inheritance(launch.descriptors);
  inheritance.number_for(program);
  const DWORD flags = CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT |
                      (launch.isolated ? CREATE_NEW_PROCESS_GROUP : 0);
  PROCESS_INFORMATION started{};
  if (!::CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, inheritance.has_any(), flags,
                        environment_block(launch).data(),
                        launch.folder.empty() ? nullptr : launch.folder.c_str(),
                        &inheritance.startup.StartupInfo, &started))
    throw win32::last_error("cannot start " + launch.argv[0]);
  const Handle thread(started.hThread);
  state_->process = Handle(started.hProcess);
  pid_ = static_cast<ProcessId>(started.dwProcessId);
  if (launch.isolated) {
    state_->job = isolating_job();
    ::AssignProcessToJobObject(state_->job.get(), started.hProcess);
  }
  try {
    if (launch.before_start) launch.before_start(started.hProcess, started.hThread);
  } catch (...) {
    kill();
    throw;
  }
  ::ResumeThread(started.hThread);
}

Process::~Process() {
  kill();
  wait(Seconds(60));  // a display driver may hold a process for good
}

DWORD win32::milliseconds_of(Seconds limit) {
  return static_cast<DWORD>(std::clamp(limit.count(), 0.0, 1e6) * 1000);
}

std::optional<int> Process::wait(std::optional<Seconds> limit) {
  const DWORD milliseconds = limit ? win32::milliseconds_of(*limit) : INFINITE;
  DWORD code = 0;
  if (::WaitForSingleObject(state_->process.get(), milliseconds) != WAIT_OBJECT_0) return std::nullopt;
  ::GetExitCodeProcess(state_->process.get(), &code);
  return static_cast<int>(code);
}

void Process::kill() {
  if (state_->job) ::TerminateJobObject(state_->job.get(), exit_killed);
  ::TerminateProcess(state_->process.get(), exit_killed);
}

void Process::ask_to_end() { ::GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, pid_); }

int exit_code_of(int status) { return status; }

void kill_process(ProcessId process) {
  ::TerminateProcess(Handle(::OpenProcess(PROCESS_TERMINATE, FALSE, process)).get(), exit_killed);
}

fs::path working_folder_of(ProcessId process) {
  static const auto query =
      win32::from_ntdll<LONG NTAPI(HANDLE, int, void*, ULONG, ULONG*)>("NtQueryInformationProcess");
  constexpr int basic_information = 0;
  constexpr int emulated_environment_block = 26;
  const Handle handle(::OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, process));
  std::array<std::uintptr_t, 6> answer{};
  std::wstring folder;
  if (win32::is_32_bit(handle.get())) {
    query(handle.get(), emulated_environment_block, answer.data(), sizeof answer[0], nullptr);
    folder = folder_in<std::uint32_t>(handle.get(), answer[0]);
  } else {
    query(handle.get(), basic_information, answer.data(), sizeof answer, nullptr);
    folder = folder_in<std::uint64_t>(handle.get(), answer[1]);
  }
  return folder.empty() ? fs::current_path() : fs::path(folder);  // it has ended, and began us in its folder
}

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return std::ranges::count(program_extensions, extension_of(path)) != 0 &&
         fs::is_regular_file(path, ignored);
}

// Files, unlike pipes, never block either side.
Finished run_tool(Launch launch, std::string_view input, std::optional<Seconds> limit) {
  const std::array files = {temporary_file(), temporary_file(), temporary_file()};
  write_all(files[0].get(), input, "a tool's input");
  ::_lseek(files[0].get(), 0, SEEK_SET);
  launch.descriptors.insert({{0, files[0].get()}, {1, files[1].get()}, {2, files[2].get()}});
  const std::optional<int> status = Process(launch).wait(limit);
  const auto text_of = [](const Descriptor& file) {
    std::string text = read_head(file, std::min<std::uint64_t>(size_of(file), 256 << 20));
    std::erase(text, '\r');
    return text;
  };
  return {status.value_or(exit_killed), !status, text_of(files[1]), text_of(files[2])};
}

std::optional<fs::path> find_program(std::initializer_list<std::string_view> names) {
  const wchar_t* const variable = ::_wgetenv(L"PATH");
  std::wstring folders = variable ? variable : L"";
  std::erase(folders, L'"');
  for (const std::string_view name : names)
    for (std::size_t begin = 0, end = 0; begin < folders.size(); begin = end + 1) {
      end = std::min(folders.find(L';', begin), folders.size());
      if (end == begin) continue;
      if (const auto path = with_program_extension(fs::path(folders.substr(begin, end - begin)) / name))
        return fs::absolute(*path);
    }
  return std::nullopt;
}

}  // namespace clrepro

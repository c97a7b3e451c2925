// repro.py for CUDA. A kernel that NVRTC compiled is written from its trace, for CuPy. A Triton kernel's
// source and a PyTorch operator's arguments are in no trace, so watcher.py takes them from a second run of
// the application.
#pragma once

#include "report/export/export.h"

namespace clrepro::cuda {

/// Throws Error with the reason if the trace has more than such a script can hold.
std::string cupy_program(const Trace& trace);

/// As ExportBackend::watch_for_script.
std::optional<ScriptWatcher> script_watcher(const Metadata& recorded, const Explanation& explanation,
                                            const std::filesystem::path& small_case, bool anonymous);

/// As ExportBackend::script_runner.
inline constexpr std::string_view script_runner = R"py(
import ctypes, os, runpy
try:
    runpy.run_path("repro.py", run_name="__main__")
finally:
    status = ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()
    if status:
        ctypes.CDLL(None).fflush(None)
        print("CUDA error", status, flush=True)
        os._exit(1)
)py";

}  // namespace clrepro::cuda

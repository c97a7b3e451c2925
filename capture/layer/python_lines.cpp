#include "capture/layer/python_lines.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/libraries.h"
#include "base/system.h"
#include "format/limits.h"

namespace clrepro::layer {
namespace {

struct PythonObject;

template <class Signature>
Signature* python_function(const char* name) {
  return reinterpret_cast<Signature*>(find_symbol(nullptr, name));
}

/// CPython's public functions, as they are from 3.9 on. No layout of a struct is assumed.
struct Python {
  using Ref = PythonObject*;
#define FUNCTION(name, ...) std::add_pointer_t<__VA_ARGS__> const name = python_function<__VA_ARGS__>(#name)
  FUNCTION(Py_IsInitialized, int());
  FUNCTION(PyGILState_GetThisThreadState, void*());
  FUNCTION(PyGILState_Check, int());
  FUNCTION(PyThreadState_GetInterpreter, void*(void*));
  FUNCTION(PyInterpreterState_ThreadHead, void*(void*));
  FUNCTION(PyThreadState_Next, void*(void*));
  FUNCTION(PyGILState_Ensure, int());
  FUNCTION(PyGILState_Release, void(int));
  FUNCTION(PyGC_Disable, int());  // these two from 3.10
  FUNCTION(PyGC_Enable, int());
  FUNCTION(PyErr_Fetch, void(Ref*, Ref*, Ref*));
  FUNCTION(PyErr_Restore, void(Ref, Ref, Ref));
  FUNCTION(PyErr_Clear, void());
  FUNCTION(PyEval_GetFrame, Ref());
  FUNCTION(PyFrame_GetBack, Ref(Ref));
  FUNCTION(PyFrame_GetCode, Ref(Ref));
  FUNCTION(PyFrame_GetLineNumber, int(Ref));
  FUNCTION(PyObject_GetAttrString, Ref(Ref, const char*));
  FUNCTION(PyUnicode_AsUTF8, const char*(Ref));
  FUNCTION(Py_IncRef, void(Ref));
  FUNCTION(Py_DecRef, void(Ref));
#undef FUNCTION

  bool runs_this_thread() const {
    return PyFrame_GetBack && PyErr_Fetch && Py_IsInitialized() != 0 && PyGILState_GetThisThreadState();
  }

  bool is_lock_free_for_this_thread() const {
    void* const thread = PyGILState_GetThisThreadState();
    return PyGILState_Check() != 0 ||
           (PyInterpreterState_ThreadHead(PyThreadState_GetInterpreter(thread)) == thread &&
            !PyThreadState_Next(thread));
  }

  std::string text_of(Ref object, const char* attribute) const {
    PythonObject* const value = PyObject_GetAttrString(object, attribute);
    const char* const characters = value ? PyUnicode_AsUTF8(value) : nullptr;
    std::string text = characters ? characters : "";
    if (!characters) PyErr_Clear();
    Py_DecRef(value);
    return text;
  }
};

/// Holds the interpreter's lock, and keeps an exception that is on its way. The collector is off, since what
/// it frees may release OpenCL objects, and the layer does not record calls from inside itself.
class PythonVisit {
 public:
  explicit PythonVisit(const Python& python)
      : python_(python),
        lock_(python.PyGILState_Ensure()),
        collects_(python.PyGC_Disable && python.PyGC_Disable() != 0) {
    python_.PyErr_Fetch(&type_, &value_, &traceback_);
  }
  PythonVisit(const PythonVisit&) = delete;
  PythonVisit& operator=(const PythonVisit&) = delete;
  ~PythonVisit() {
    python_.PyErr_Restore(type_, value_, traceback_);
    if (collects_) python_.PyGC_Enable();
    python_.PyGILState_Release(lock_);
  }

 private:
  const Python& python_;
  int lock_;
  bool collects_;
  PythonObject* type_ = nullptr;
  PythonObject* value_ = nullptr;
  PythonObject* traceback_ = nullptr;
};

/// Names in angle brackets are of code that was made at run time, as pyopencl makes it for each kernel.
bool is_installed(std::string_view path) {
  constexpr std::array folders = {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3",
                                  "/Lib/"};
  if (path.starts_with('<'))
    return path != "<string>" && path != "<stdin>" && path.find("python-input") == path.npos;
  return std::ranges::any_of(folders, [&](const char* folder) { return path.find(folder) != path.npos; });
}

}  // namespace

std::string python_lines(PythonLock lock) {
  constexpr int most_frames = 40;
  static const Python python;
  if (!python.runs_this_thread() || (lock == PythonLock::if_free && !python.is_lock_free_for_this_thread()))
    return {};
  const PythonVisit visit(python);
  std::vector<std::string> own;
  std::vector<std::string> installed;
  PythonObject* frame = python.PyEval_GetFrame();
  python.Py_IncRef(frame);
  for (int i = 0; frame && i < most_frames && own.size() < max_site_lines; ++i) {
    PythonObject* const code = python.PyFrame_GetCode(frame);
    std::string path = python.text_of(code, "co_filename");
    if (on_windows) std::ranges::replace(path, '\\', '/');
    if (const int line = python.PyFrame_GetLineNumber(frame); line > 0 && !path.empty())
      (is_installed(path) ? installed : own)
          .push_back(path.substr(path.rfind('/') + 1) + '\0' + std::to_string(line) + '\0' +
                     python.text_of(code, "co_name") + '\0');
    python.Py_DecRef(code);
    PythonObject* const outer = python.PyFrame_GetBack(frame);
    python.Py_DecRef(frame);
    frame = outer;
  }
  python.Py_DecRef(frame);
  std::string lines;
  for (const std::string& line : own.empty() ? installed : own) lines += line;
  return lines;
}

}  // namespace clrepro::layer

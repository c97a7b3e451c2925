// Only the thread itself changes its frames, so they can be read without the interpreter's lock. Waiting for
// that lock would slow every launch, and could deadlock. CPython has no public way to do this, so each object
// is checked for its type: in a build with another layout, as a free-threaded one, there are no lines.
#include "capture/layer/python_lines.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <optional>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "base/libraries.h"
#include "base/probe.h"
#include "base/system.h"
#include "format/api/invoke.h"
#include "format/api/token.h"
#include "format/limits.h"

namespace clrepro::layer {
namespace {

/// Offsets in CPython's structs, in a process of 64 bits.
struct PythonLayout {
  int since_minor_version;
  std::optional<Word> c_frame;  ///< in the thread's state, where the current frame is held in one
  Word current_frame;
  Word code;  ///< this and the next two are in a frame
  Word previous;
  std::optional<Word> instruction;  ///< without it, frames are objects and know their lines
  Word file;                        ///< in the code; its function's name follows
  std::optional<Word> first_local;  ///< in a frame, where objects keep their dictionaries before themselves
};

constexpr PythonLayout python_layouts[] = {
    {15, {}, 72, 0, 8, 56, 112, {}}, {14, {}, 72, 0, 8, 56, 112, 80},  {13, {}, 72, 0, 8, 56, 112, 72},
    {12, 56, 0, 0, 8, 56, 112, 72},  {11, 56, 8, 32, 48, 56, 112, 72}, {9, {}, 24, 32, 24, {}, 104, {}}};

constexpr Word tag_bits = 3;

/// Zero if it cannot be read.
Word member_of(Word object, Word offset) {
  return object != 0 && readable(object + offset, sizeof(Word)) ? *pointer<Word>(object + offset) : 0;
}

bool has_type(Word object, const void* type) { return member_of(object, 8) == word(type); }

/// Of its type.
Word flags_of(Word object) { return member_of(member_of(object, 8), 168); }

struct Python {
  // None of these allocates.
#define FUNCTION(name, ...)                    \
  std::add_pointer_t<__VA_ARGS__> const name = \
      reinterpret_cast<std::add_pointer_t<__VA_ARGS__>>(find_symbol(nullptr, #name))
  FUNCTION(Py_GetVersion, const char*());
  FUNCTION(Py_IsInitialized, int());
  FUNCTION(PyGILState_GetThisThreadState, void*());
  FUNCTION(PyFrame_GetLineNumber, int(void*));
  FUNCTION(PyCode_Addr2Line, int(void*, int));
  FUNCTION(PyUnicode_GetLength, std::ptrdiff_t(void*));
  FUNCTION(PyUnicode_AsUCS4, void*(void*, char32_t*, std::ptrdiff_t, int));
  FUNCTION(PyDict_Next, int(Word, std::ptrdiff_t*, Word*, Word*));
#undef FUNCTION
  const void* const code_type = find_symbol(nullptr, "PyCode_Type");
  const void* const text_type = find_symbol(nullptr, "PyUnicode_Type");
  const std::string version = Py_GetVersion ? Py_GetVersion() : "";
  const PythonLayout* const layout = find_layout();

  const PythonLayout* find_layout() const {
    if (sizeof(void*) != 8 || !code_type || version.empty()) return nullptr;
    const long minor = std::strtol(version.c_str() + 2, nullptr, 10);
    const auto* const found = std::ranges::find_if(
        python_layouts, [&](const PythonLayout& one) { return one.since_minor_version <= minor; });
    return found == std::end(python_layouts) ? nullptr : found;
  }

  Word current_frame() const {
    const Word thread = layout && Py_IsInitialized() != 0 ? word(PyGILState_GetThisThreadState()) : 0;
    return thread == 0 ? 0
                       : member_of(layout->c_frame ? member_of(thread, *layout->c_frame) : thread,
                                   layout->current_frame);
  }

  /// Zero for a frame that only marks a call from C.
  Word code_of(Word frame) const {
    const Word code = member_of(frame, layout->code) & ~tag_bits;
    return has_type(code, code_type) ? code : 0;
  }

  /// It tells the lines of one code object apart.
  Word place_in(Word frame) const {
    return layout->instruction ? member_of(frame, *layout->instruction)
                               : PyFrame_GetLineNumber(pointer(frame));
  }

  int line_of(Word frame, Word code) const {
    if (!layout->instruction) return PyFrame_GetLineNumber(pointer(frame));
    // The instructions, of two bytes each, are the items of the code object.
    const Word offset = member_of(frame, *layout->instruction) - code - member_of(word(code_type), 32);
    return offset < 2 * member_of(code, 16) ? PyCode_Addr2Line(pointer(code), static_cast<int>(offset)) : 0;
  }

  Word first_local_of(Word frame) const {
    return layout->first_local ? member_of(frame, *layout->first_local) & ~tag_bits : 0;
  }

  /// The entries of a dictionary whose keys are strings; none for any other object.
  std::vector<std::pair<std::string, Word>> entries_of(Word dictionary) const {
    constexpr Word is_dictionary = Word{1} << 29;
    std::vector<std::pair<std::string, Word>> entries;
    if ((dictionary & tag_bits) != 0 || (flags_of(dictionary) & is_dictionary) == 0) return entries;
    std::ptrdiff_t position = 0;
    for (Word key = 0, value = 0; PyDict_Next(dictionary, &position, &key, &value) != 0;)
      entries.emplace_back(text_of(key), value);
    return entries;
  }

  /// Zero if the object has none of that name.
  Word attribute_of(Word object, std::string_view name) const {
    constexpr Word keeps_dictionary_before = Word{1} << 4;
    if ((flags_of(object) & keeps_dictionary_before) == 0) return 0;
    for (const auto& [key, value] : entries_of(member_of(object - 3 * sizeof(Word), 0)))
      if (key == name) return value;
    return 0;
  }

  /// As UTF-8. PyUnicode_AsUTF8 would allocate.
  std::string text_of(Word object) const {
    if (!has_type(object, text_type)) return "";
    std::u32string letters(PyUnicode_GetLength(pointer(object)), U'\0');
    PyUnicode_AsUCS4(pointer(object), letters.data(), std::ssize(letters), 0);
    std::string text;
    for (const char32_t letter : letters) {
      const int followers = letter < 0x80 ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
      text += static_cast<char>(std::array{0U, 0xc0U, 0xe0U, 0xf0U}[followers] | letter >> 6 * followers);
      for (int i = followers - 1; i >= 0; --i) text += static_cast<char>(0x80 | (letter >> 6 * i & 0x3f));
    }
    return text;
  }
};

/// Names in angle brackets are of code that was made at run time, as pyopencl makes it for each kernel.
bool is_installed(std::string_view path) {
  constexpr std::array folders = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                  "/lib64/python3",  "/Lib/",           "/torchinductor_"};
  if (path.starts_with('<'))
    return path != "<string>" && path != "<stdin>" && path.find("python-input") == path.npos;
  return std::ranges::any_of(folders, [&](const char* folder) { return path.find(folder) != path.npos; });
}

const Python& interpreter() {
  // Calls come after the destructors of statics.
  static const Python* const python = new Python;
  return *python;
}

constexpr int most_frames = 200;
constexpr std::size_t most_library_frames = 3;

/// The code of the method through which each torch.nn.Module is called, once it has been seen.
std::atomic<Word> module_call_code;

/// ".h.3"; empty unless `child` lies exactly so many levels below `parent`.
std::string path_below(const Python& python, Word parent, Word child, int levels) {
  for (const auto& [name, module] : python.entries_of(python.attribute_of(parent, "_modules"))) {
    if (levels == 1 && module == child) return '.' + name;
    if (levels == 1) continue;
    if (const std::string rest = path_below(python, module, child, levels - 1); !rest.empty())
      return ('.' + name) += rest;
  }
  return "";
}

/// From the outermost of these modules that the others are parts of. The innermost comes first.
std::string path_of_module(const Python& python, const std::vector<Word>& running) {
  // Containers such as ModuleList lie between two modules that call each other.
  constexpr int most_levels = 3;
  std::string path;
  for (std::size_t i = 1; i < running.size(); ++i) {
    std::string step;
    for (int levels = 1; levels <= most_levels && step.empty(); ++levels)
      step = path_below(python, running[i], running[i - 1], levels);
    if (step.empty() && running[i] != running[i - 1]) break;
    path.insert(0, step);
  }
  return path.erase(0, 1);
}

/// Whether an installed frame does nothing but pass the call on. `is_innermost` if none before it was kept.
bool only_passes_on(std::string_view path, std::string_view function, bool is_innermost) {
  const auto is_in = [&](std::string_view package) {
    return path.find("-packages/" + std::string(package)) != path.npos;
  };
  if (path.starts_with('<') || path.find("/torchinductor_") != path.npos || function.starts_with("wrap"))
    return true;
  return std::ranges::any_of(std::array{"triton/", "numba", "torch/_"}, is_in) ||
         (is_in("torch/") && (!is_innermost || is_in("torch/nn/modules/module.py")));
}

std::string read_lines(const Python& python, LibraryFrames library_frames) {
  std::vector<std::string> own;
  std::vector<std::string> installed;
  std::vector<std::string> telling;  // of those that the first own line has called
  std::vector<Word> modules;
  Word frame = python.current_frame();
  for (int i = 0; frame != 0 && i < most_frames; ++i, frame = member_of(frame, python.layout->previous)) {
    const Word code = python.code_of(frame);
    std::string path = python.text_of(member_of(code, python.layout->file));
    if (on_windows) std::ranges::replace(path, '\\', '/');
    const int number = path.empty() ? 0 : python.line_of(frame, code);
    if (number <= 0) continue;
    const std::string function = python.text_of(member_of(code, python.layout->file + 8));
    if (function == "_wrapped_call_impl" && path.ends_with("torch/nn/modules/module.py")) {
      module_call_code = code;
      modules.push_back(python.first_local_of(frame));
    }
    if (own.size() == max_site_lines - most_library_frames) continue;
    std::string line = path.substr(path.rfind('/') + 1) + '\0' + std::to_string(number) + '\0';
    (line += function) += '\0';
    (is_installed(path) ? installed : own).push_back(line);
    if (own.empty() && !only_passes_on(path, function, telling.empty())) telling.push_back(line);
  }
  // Beside lines of files, "<string>" is not `python -c` but code that a package has made, as torch.compile
  // does.
  const auto is_made = [](const std::string& line) { return line.starts_with("<string>"); };
  if (!std::ranges::all_of(own, is_made)) std::erase_if(own, is_made);
  const auto joined = [](const std::vector<std::string>& lines, std::size_t most) {
    return std::accumulate(lines.begin(), lines.begin() + std::min(lines.size(), most), std::string());
  };
  if (own.empty()) return joined(installed, max_site_lines);
  if (library_frames == LibraryFrames::left_out) return joined(own, max_site_lines);
  return joined(own, max_site_lines) + '\0' + joined(telling, most_library_frames) + '\0' +
         path_of_module(python, modules);
}

/// Equal for equal lines. A code object's address may be used again, but hardly with the same file and name
/// too.
Word hash_of_frames(const Python& python, Word seed) {
  Word hash = 0;
  Word frame = python.current_frame();
  for (int i = 0; frame != 0 && i < most_frames; ++i, frame = member_of(frame, python.layout->previous)) {
    const Word code = python.code_of(frame);
    if (code == 0) continue;
    const auto* const names = pointer<const Word>(code + python.layout->file);
    const Word module =
        code == module_call_code.load(std::memory_order_relaxed) ? python.first_local_of(frame) : 0;
    const std::array words = {seed, hash, code, names[0], names[1], python.place_in(frame), module};
    hash = hash_chunk(words.data(), sizeof words).low;
  }
  return hash;
}

}  // namespace

std::string python_version() { return interpreter().version.substr(0, interpreter().version.find(' ')); }

std::string python_lines(LibraryFrames library_frames) {
  constexpr std::size_t most_known = 8192;
  // A job makes the same calls in each step, from up to a hundred frames deep. It is not destroyed, since
  // calls come after the destructors of statics, and its lock is only tried, since a fork may have left it
  // taken.
  struct KnownLines {
    std::mutex mutex;
    std::unordered_map<Word, std::string> by_hash;
  };
  static auto* const known = new KnownLines;
  const Word hash = hash_of_frames(interpreter(), static_cast<Word>(library_frames));
  if (hash == 0) return "";
  const std::unique_lock lock(known->mutex, std::try_to_lock);
  if (!lock) return read_lines(interpreter(), library_frames);
  if (known->by_hash.size() == most_known) known->by_hash.clear();
  const auto [lines, is_new] = known->by_hash.try_emplace(hash);
  if (is_new) lines->second = read_lines(interpreter(), library_frames);
  return lines->second;
}

}  // namespace clrepro::layer

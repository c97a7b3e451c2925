// clrepro-nvrtc LIBRARIES PTX|CUBIN INSTANCES OPTION...: compiles standard input to standard output with
// NVRTC, in a process of its own, since a compiler may crash. Both lists have an item on each line.
#include <dlfcn.h>

#include <iostream>
#include <iterator>
#include <sstream>
#include <string>

namespace {

void* library = nullptr;

/// Each of NVRTC's functions returns zero for success.
template <class... Args>
bool succeeds(const std::string& name, Args... args) {
  const auto function = reinterpret_cast<int (*)(Args...)>(::dlsym(library, ("nvrtc" + name).c_str()));
  return function && function(args...) == 0;
}

std::string fetch(void* program, const std::string& what) {
  std::size_t size = 0;
  succeeds("Get" + what + "Size", program, &size);
  std::string bytes(size, '\0');
  return size != 0 && succeeds("Get" + what, program, bytes.data()) ? bytes : "";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  std::istringstream libraries(argv[1]);
  for (std::string name; !library && std::getline(libraries, name);)
    library = ::dlopen(name.c_str(), RTLD_NOW);
  const std::string source(std::istreambuf_iterator<char>(std::cin), {});
  void* program = nullptr;
  // The source's name is `main_source_name` of toolkit.h.
  if (!library || !succeeds("CreateProgram", &program, source.c_str(), "program.cu", 0, nullptr, nullptr)) {
    std::cerr << "NVRTC is not installed; set CLREPRO_NVRTC to the libnvrtc.so that the application uses";
    return 1;
  }
  std::istringstream instances(argv[3]);
  for (std::string name; std::getline(instances, name);) succeeds("AddNameExpression", program, name.c_str());
  const bool compiled = succeeds("CompileProgram", program, argc - 4, argv + 4);
  const std::string log = fetch(program, "ProgramLog");
  std::cerr << log.substr(0, log.find('\0'));
  if (compiled) std::cout << fetch(program, argv[2]);
  return compiled && std::cout.flush() ? 0 : 1;
}

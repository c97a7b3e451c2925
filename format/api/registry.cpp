#include "format/api/function.h"

namespace clrepro {

extern const std::span<const Function> opencl_functions;
extern const std::span<const Function> cuda_functions;
constinit const FunctionTables function_tables = {&opencl_functions, &cuda_functions};

}  // namespace clrepro

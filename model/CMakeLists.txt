folder_library(model FOLDERS cuda editing memory opencl programs rules rules/cuda rules/opencl state USES format source)
# The player folds each call into a State. At -O2, GCC 12 sees an overlap in `"text" + string`.
target_compile_options(model PRIVATE -O2 $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

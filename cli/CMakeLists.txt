folder_library(cli USES capture report minimizer)
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)
program(clrepro bin main.cpp cli)
add_dependencies(clrepro layer clrepro-recorder clrepro-player)

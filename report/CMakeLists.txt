folder_library(report FOLDERS export export/cuda export/opencl page page/opencl text ticket
               USES minimizer $<$<BOOL:${WIN32}>:version>)

# The page's style and scripts, and the Python module that watches a second run, become string literals.
set(texts page.css base.js source.js memory.js list.js calls.js timeline.js minimization.js navigation.js)
list(TRANSFORM texts PREPEND page/script/)
foreach(file ${texts} export/cuda/watcher.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  cmake_path(GET file FILENAME name)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"file(\n@text@)file\"\n" @ONLY)
endforeach()
target_include_directories(report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

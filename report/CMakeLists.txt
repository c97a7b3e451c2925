folder_library(report FOLDERS export export/cuda export/opencl page page/opencl text ticket
               USES minimizer $<$<BOOL:${WIN32}>:version>)

# The page's style and scripts become string literals.
foreach(name page.css base.js source.js memory.js list.js calls.js timeline.js minimization.js navigation.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/script/${name})
  file(READ page/script/${name} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"file(\n@text@)file\"\n" @ONLY)
endforeach()
target_include_directories(report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

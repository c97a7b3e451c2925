folder_library(report FOLDERS cuda opencl USES minimizer capture $<$<BOOL:${WIN32}>:version>)

# The page's style and scripts become string literals.
foreach(name page.css base.js source.js memory.js list.js calls.js timeline.js minimization.js navigation.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"file(\n@text@)file\"\n" @ONLY)
endforeach()
target_include_directories(report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# What is installed besides the programs, and the two packages. Programs find their parts relative to
# themselves, so an installation can be moved.
add_custom_command(
  OUTPUT clrepro.1
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual $<TARGET_FILE:clrepro> clrepro.1
  DEPENDS clrepro manual clrepro.1.in
  VERBATIM)
add_custom_target(manual ALL DEPENDS clrepro.1)

# A build of the target clrepro alone has no manual page.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clrepro.1 DESTINATION share/man/man1 OPTIONAL)
install(FILES clrepro.bash DESTINATION share/bash-completion/completions RENAME clrepro)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/clrepro)
install(DIRECTORY ${PROJECT_BINARY_DIR}/licenses DESTINATION share/doc/clrepro OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/clrepro)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The clrepro developers")
set(CPACK_PACKAGE_DESCRIPTION "Records an OpenCL or CUDA application, shrinks the recording while it fails the same way, and
writes a ticket with a small C program for the driver's vendor.")
set(CPACK_PACKAGE_FILE_NAME clrepro-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28), ocl-icd-libopencl1 | libopencl1")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang, gcc | c-compiler, libc6-dev, opencl-c-headers, ocl-icd-opencl-dev | opencl-dev")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "oclgrind, bubblewrap, gdb")
include(CPack)

# Linked into the layer and the player, so it uses only `api` and the standard library.
folder_library(guard FOLDERS opencl USES api)
configure_file(clrepro_assert.h ${PROJECT_BINARY_DIR}/include/clrepro_assert.h COPYONLY)
install(FILES clrepro_assert.h DESTINATION include)

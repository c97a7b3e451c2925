folder_library(test_support USES model monitor GTest::gmock)
target_compile_options(test_support PRIVATE -O0)
target_compile_definitions(test_support PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}")

cmake_minimum_required(VERSION 3.25)
project(Syncline VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The files of a folder are compiled in groups, which reads the heavy headers far less often. So their private names
# must differ.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile files in groups")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12 CACHE STRING "Files in a group; 0 for a whole folder")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -fno-plt")

option(SYNCLINE_TESTS "Build the unit tests" OFF)
set(SYNCLINE_ARROW "" CACHE PATH "The folder pyarrow of Apache's wheel, for Parquet")
set(SYNCLINE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(SYNCLINE_SANITIZE)
  add_compile_options(-fsanitize=${SYNCLINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")  # it builds in half the time
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${SYNCLINE_SANITIZE})
endif()

include(cmake/libraries.cmake)
find_package(CLI11 REQUIRED)
pkg_check_modules(Lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(Prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(Kafka REQUIRED rdkafka>=2.0)
pkg_check_modules(Odbc REQUIRED odbc)
pkg_check_modules(Curl REQUIRED libcurl)
pkg_check_modules(JavaScriptCore REQUIRED javascriptcoregtk-4.1)

add_subdirectory(src)
add_subdirectory(examples/adapters/cpp)
include(cmake/install.cmake)

if(SYNCLINE_TESTS)
  add_subdirectory(examples/library)
  add_subdirectory(tests/unit)
  add_subdirectory(tests/simulator)
  add_subdirectory(tests/fuzz)
endif()

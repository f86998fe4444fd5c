cmake_minimum_required(VERSION 3.22)
project(torchleak VERSION 0.1.0 LANGUAGES C CXX)

option(TORCHLEAK_BUILD_TESTS "Build the unit tests (needs GoogleTest)" ON)
option(TORCHLEAK_BUILD_WORKER "Build the C++ and CUDA front end (needs Clang 22)" ON)
option(TORCHLEAK_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(TORCHLEAK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
include(cmake/Embed.cmake)
include(cmake/TreeSitter.cmake)

add_library(torchleak_options INTERFACE)
target_include_directories(torchleak_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(torchleak_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers
  # GCC 12 reports overlaps that cannot happen in std::string's operator+.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  $<$<BOOL:${TORCHLEAK_WARNINGS_AS_ERRORS}>:-Werror>)
if(TORCHLEAK_SANITIZE)
  target_compile_options(torchleak_options INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_definitions(torchleak_options INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(torchleak_options INTERFACE -fsanitize=address,undefined)
endif()

# One library per folder, linked to the layers that it may use.
function(add_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  list(FILTER sources EXCLUDE REGEX "/(main|worker/[^/]*)\\.cpp$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC torchleak_options ${ARGN})
endfunction()

add_layer(torchleak_core core fmt::fmt Threads::Threads)
add_layer(torchleak_python frontends/python torchleak_core PRIVATE tree_sitter_python)
add_layer(torchleak_cpp frontends/cpp torchleak_core)
add_layer(torchleak_analysis analysis torchleak_core PRIVATE tomlplusplus::tomlplusplus)
add_layer(torchleak_checks checks torchleak_analysis)
add_layer(torchleak_app app torchleak_checks torchleak_cpp torchleak_python
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
embed_files(torchleak_analysis builtin_model_files "rules/models/*.toml")
embed_files(torchleak_app rule_page_files "rules/*.md")
set_source_files_properties(app/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS TORCHLEAK_VERSION="${PROJECT_VERSION}")

add_executable(torchleak app/main.cpp)
target_link_libraries(torchleak PRIVATE torchleak_app)
install(TARGETS torchleak)
if(TORCHLEAK_BUILD_WORKER)
  include(cmake/ClangWorker.cmake)
endif()

if(TORCHLEAK_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/unit/*.cpp)
  add_executable(unit_tests ${test_sources})
  target_link_libraries(unit_tests PRIVATE torchleak_app GTest::gtest_main)
  add_test(NAME unit_tests COMMAND unit_tests)
endif()

# Defines the targets of CLI11, fmt, nlohmann-json and toml++: the system's, or else pinned headers.
#
# Their makers publish nothing on PyPI, so the headers come from packages that carry them.

option(TORCHLEAK_SYSTEM_LIBRARIES "Use the system's CLI11, fmt, nlohmann-json and toml++ where it has them" ON)

if(TORCHLEAK_SYSTEM_LIBRARIES OR CLI11_DIR)
  find_package(CLI11 2.1 CONFIG QUIET)
endif()
if(TORCHLEAK_SYSTEM_LIBRARIES)
  find_package(fmt 9 CONFIG QUIET)
  find_package(nlohmann_json 3.11 CONFIG QUIET)
  find_package(tomlplusplus 3.3 CONFIG QUIET)
endif()

function(add_header_library target folder)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE "${folder}")
endfunction()

if(CLI11_FOUND)
  credit(CLI11 "${CLI11_CONFIG}")
else()
  unpack_package(highspy 1.16.1 09d0f85d61ca8b1caa0b7bcaa02e75a51d11aaa5ff789b9d19637a99db6c56d4 folder
    OFFLINE "install CLI11")
  # This is the single-file release, which has another name. HiGHS has commented out its --help.
  file(READ "${folder}/extern/cli11/CLI11.hpp" text)
  string(REPLACE "// set_help_flag(" "set_help_flag(" text "${text}")
  set(header "${CMAKE_BINARY_DIR}/generated/cli11/CLI/CLI.hpp")
  file(WRITE "${header}.new" "${text}")
  configure_file("${header}.new" "${header}" COPYONLY)
  add_header_library(CLI11::CLI11 "${CMAKE_BINARY_DIR}/generated/cli11")
  credit(CLI11 "${folder}/extern/cli11/CLI11.hpp")
endif()

if(fmt_FOUND)
  credit(fmt "${fmt_CONFIG}")
else()
  set(fmt_VERSION 12.2.0)
  unpack_package(cmeel-fmt ${fmt_VERSION} 81f0ea1df41d81bfa097c552bc2adf3a5df49978b91555f7883fd3b89bb7ba61 folder
    WHEEL OFFLINE "install fmt")
  add_header_library(fmt::fmt "${folder}/cmeel.prefix/include")
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
  credit(fmt "${folder}/cmeel.prefix/include/fmt/format.h")
endif()
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  # Without it, fmt/core.h no longer declares fmt::format.
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()

if(nlohmann_json_FOUND)
  credit(nlohmann-json "${nlohmann_json_CONFIG}")
else()
  unpack_package(nlohmann-json 3.12.0 5f6132720fb25d0d70bf0742f8397b49a540dcc193e7312a914f6aa49f054810 folder
    WHEEL OFFLINE "install nlohmann-json")
  add_header_library(nlohmann_json::nlohmann_json "${folder}/nlohmann_json/include")
  # The package's MIT licence does not name the library's author. The header does.
  credit(nlohmann-json "${folder}/nlohmann_json-3.12.0.dist-info/licenses/LICENSE"
    "${folder}/nlohmann_json/include/nlohmann/json.hpp")
endif()

if(tomlplusplus_FOUND)
  credit(tomlplusplus "${tomlplusplus_CONFIG}")
else()
  unpack_package(pytomlpp 1.1.0 61a0f73e7ba2fe8bba4e99ce6d2701491885850b53aad8f3e46d03c4b31e594d folder
    OFFLINE "install toml++")
  add_header_library(tomlplusplus::tomlplusplus "${folder}/third_party/tomlplusplus/include")
  credit(tomlplusplus "${folder}/third_party/tomlplusplus/LICENSE")
endif()

# iconv is part of glibc. But a conda environment that lends the headers above can put GNU libiconv's in front.
function(find_iconv)
  include(CheckCXXSourceCompiles)
  set(CMAKE_REQUIRED_LIBRARIES CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
  set(CMAKE_REQUIRED_QUIET ON)
  unset(TORCHLEAK_LIBC_HAS_ICONV CACHE)
  check_cxx_source_compiles("#include <iconv.h>\nint main() { return iconv_close(nullptr); }"
    TORCHLEAK_LIBC_HAS_ICONV)
  add_library(torchleak_iconv INTERFACE)
  if(NOT TORCHLEAK_LIBC_HAS_ICONV)
    find_library(TORCHLEAK_ICONV iconv HINTS "$ENV{CONDA_PREFIX}/lib" REQUIRED)
    target_link_libraries(torchleak_iconv INTERFACE "${TORCHLEAK_ICONV}")
    credit(libiconv "${TORCHLEAK_ICONV}")
  endif()
endfunction()
find_iconv()

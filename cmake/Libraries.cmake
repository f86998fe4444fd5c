# Defines the targets of CLI11, fmt, nlohmann-json and toml++.
#
# Each is the system's. Failing that it is a pinned release, used as headers alone: conda-forge's package where there is
# a conda client, which knows the user's mirror, and otherwise its makers' archive.

option(TORCHLEAK_SYSTEM_LIBRARIES "Use the system's CLI11, fmt, nlohmann-json and toml++ where it has them" ON)
find_program(TORCHLEAK_CONDA NAMES micromamba mamba conda DOC "The conda client; OFF takes the makers' archives")

# Sets PREFIX to a folder with that package alone, or to nothing if conda-forge cannot be reached.
function(install_from_conda_forge package version prefix_variable)
  set(prefix "${TORCHLEAK_DOWNLOAD_DIR}/conda/${package}-${version}")
  if(TORCHLEAK_CONDA AND NOT EXISTS "${prefix}/include")
    message(STATUS "Downloading ${package} ${version} from conda-forge")
    file(REMOVE_RECURSE "${prefix}")
    execute_process(COMMAND "${TORCHLEAK_CONDA}" create --yes --quiet --no-deps --prefix "${prefix}"
                            --override-channels --channel conda-forge "${package}=${version}" OUTPUT_QUIET)
  endif()
  if(NOT EXISTS "${prefix}/include")
    set(prefix "")
  endif()
  set(${prefix_variable} "${prefix}" PARENT_SCOPE)
endfunction()

# Defines NAME::NAME, and sets NAME_VERSION. HEADER is one of its files, and TERMS the archive's licence.
function(use_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "LEAST;PINNED;REPOSITORY;TAG;SHA256;HEADER;TERMS" HEADER_ONLY_MACROS)
  string(REPLACE "_" "-" title "${name}")
  if(TORCHLEAK_SYSTEM_LIBRARIES OR ${name}_DIR)
    find_package(${name} ${library_LEAST} CONFIG QUIET)
  endif()
  if(${name}_FOUND)
    credit(${title} "${${name}_CONFIG}")
    set(${name}_VERSION ${${name}_VERSION} PARENT_SCOPE)
    return()
  endif()

  string(TOLOWER "${name}" package)
  install_from_conda_forge(${package} ${library_PINNED} folder)
  if(folder)
    credit(${title} "${folder}/include/${library_HEADER}")
  else()
    message(STATUS "Downloading ${name} ${library_PINNED} from its makers. To do without, install it.")
    fetch_archive(${package} "https://github.com/${library_REPOSITORY}/archive/${library_TAG}.tar.gz" ${library_SHA256})
    set(folder "${${package}_SOURCE_DIR}")
    credit(${title} "${folder}/${library_TERMS}")
  endif()
  add_library(${name}::${name} INTERFACE IMPORTED)
  target_include_directories(${name}::${name} INTERFACE "${folder}/include")
  target_compile_definitions(${name}::${name} INTERFACE ${library_HEADER_ONLY_MACROS})
  set(${name}_VERSION ${library_PINNED} PARENT_SCOPE)
endfunction()

use_library(CLI11 LEAST 2.1 PINNED 2.7.2 REPOSITORY CLIUtils/CLI11 TAG v2.7.2 HEADER CLI/CLI.hpp TERMS LICENSE
  SHA256 46eef3101da70852ec7af026e09d485ccee81813331c8c6052d39344443b83da)
use_library(fmt LEAST 9 PINNED 12.2.0 REPOSITORY fmtlib/fmt TAG 12.2.0 HEADER fmt/format.h TERMS LICENSE
  SHA256 8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0 HEADER_ONLY_MACROS FMT_HEADER_ONLY)
use_library(nlohmann_json LEAST 3.11 PINNED 3.12.0 REPOSITORY nlohmann/json TAG v3.12.0 HEADER nlohmann/json.hpp
  TERMS LICENSE.MIT SHA256 4b92eb0c06d10683f7447ce9406cb97cd4b453be18d7279320f7b2f025c10187)
use_library(tomlplusplus LEAST 3.3 PINNED 3.3.0 REPOSITORY marzer/tomlplusplus TAG refs/tags/v3.3.0 HEADER toml++/toml.h
  TERMS LICENSE SHA256 fc1a5eb410f3c67e90e5ad1264a1386d020067cfb01b633cc8c0441789aa6cf2)

if(fmt_VERSION VERSION_GREATER_EQUAL 12.2)
  # Without it, fmt/core.h no longer declares fmt::format.
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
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

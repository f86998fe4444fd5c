# Defines torchleak_libdw: elfutils' libdw, which reads native code's lines and symbols, or nothing.
#
# It is under the LGPL, so it is always linked as a shared library, which a user can replace.

set(TORCHLEAK_ELFUTILS auto CACHE STRING "Where elfutils comes from: auto, none, or the prefix that it is under")

function(find_elfutils)
  add_library(torchleak_libdw INTERFACE)
  if(TORCHLEAK_ELFUTILS STREQUAL "none")
    return()
  elseif(NOT TORCHLEAK_ELFUTILS STREQUAL "auto")
    set(where PATHS "${TORCHLEAK_ELFUTILS}" PATH_SUFFIXES include lib lib64 NO_DEFAULT_PATH REQUIRED)
  endif()
  find_path(libdw_headers elfutils/libdwfl.h ${where} NO_CACHE)
  find_library(libdw libdw.so ${where} NO_CACHE)
  if(NOT libdw_headers OR NOT libdw)
    message(WARNING "elfutils' libdw was not found, so `run` and `verify` will not name lines of native code.")
    return()
  endif()
  target_link_libraries(torchleak_libdw INTERFACE "${libdw}")
  set(reader runner/trace/debug_info.cpp)
  set_source_files_properties(${reader} PROPERTIES COMPILE_DEFINITIONS TORCHLEAK_HAS_LIBDW)
  # Only that file gets the folder, which may hold other releases of the other libraries.
  get_filename_component(libdw_headers "${libdw_headers}" ABSOLUTE)
  if(NOT libdw_headers IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    set_source_files_properties(${reader} PROPERTIES COMPILE_OPTIONS "-isystem${libdw_headers}")
  endif()

  credit(elfutils "${libdw}")
  # It decompresses with these, so a wheel and a bundle carry them too.
  cmake_path(GET libdw PARENT_PATH folder)
  foreach(name bz2 lzma z zstd)
    file(GLOB files "${folder}/lib${name}.so.*")
    if(files)
      list(GET files 0 file)
      credit(lib${name} "${file}")
    endif()
  endforeach()
endfunction()
find_elfutils()

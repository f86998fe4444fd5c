# Defines the target `portable`, and the install components of a torchleak that can move to another machine.
#
#   command   the program, the probes and the agent; every installation has it
#   package   the Python package, for PYTHONPATH
#   portable  a worker with Clang linked in, the shared libraries that remain, and the licences
#   headers   the standard headers, and the stubs precompiled against them
#
# A wheel has all but the second. The target `bundle` puts the first three in bundle/, which keeps it small.

set(stage "${CMAKE_BINARY_DIR}/portable")
set(in_portable COMPONENT portable EXCLUDE_FROM_ALL)
add_custom_target(portable)
add_dependencies(portable torchleak)

if(TARGET torchleak-clang)
  find_library(static_clang libclangTooling.a PATHS "${llvm_libdir}" NO_DEFAULT_PATH NO_CACHE)
  if(static_clang AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    include(cmake/StaticWorker.cmake)
  else()
    message(WARNING "Clang 22 has no static libraries here, so a wheel or a bundle will need this system's Clang.")
    add_dependencies(portable torchleak-clang)
    install(TARGETS torchleak-clang DESTINATION libexec/torchleak ${in_portable})
    install(FILES "${precompiled_stubs}" DESTINATION libexec/torchleak OPTIONAL ${in_portable})
  endif()
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set_property(TARGET torchleak APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../libexec/torchleak/lib")
  # As an RPATH, it also serves the libraries that those libraries need.
  target_link_options(torchleak PRIVATE LINKER:--disable-new-dtags)
  if(IS_DIRECTORY "${TORCHLEAK_ELFUTILS}")
    # CMake leaves out a folder that the compiler searches anyway, and the system's libdw would be copied below.
    set_property(TARGET torchleak APPEND PROPERTY BUILD_RPATH "${TORCHLEAK_ELFUTILS}/lib")
  endif()
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries
      EXECUTABLES "$<TARGET_FILE:torchleak>" "$<TARGET_FILE:$<IF:$<TARGET_EXISTS:static_worker>,static_worker,torchleak>>"
      PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
    foreach(library IN LISTS libraries)
      # A wheel cannot hold links.
      file(REAL_PATH "${library}" target)
      cmake_path(GET library FILENAME name)
      file(INSTALL "${target}" DESTINATION "${CMAKE_INSTALL_PREFIX}/libexec/torchleak/lib" RENAME "${name}")
    endforeach()
  ]] ${in_portable})
endif()

# The probes always have GCC's runtime linked in.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a OUTPUT_VARIABLE cxx_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
credit(gcc "${cxx_runtime}")
get_property(licenses GLOBAL PROPERTY torchleak_licenses)
add_custom_target(licenses VERBATIM COMMENT "Collecting licences"
  COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/distribution/collect_licenses.py" "${stage}/licenses"
          ${licenses})
add_dependencies(portable licenses)
install(DIRECTORY "${stage}/licenses/" DESTINATION share/licenses/torchleak ${in_portable})

set(install_bundle "${CMAKE_COMMAND}" --install "${CMAKE_BINARY_DIR}" --prefix "${CMAKE_BINARY_DIR}/bundle" --strip)
add_custom_target(bundle VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${CMAKE_BINARY_DIR}/bundle"
  COMMAND ${install_bundle} --component command
  COMMAND ${install_bundle} --component package
  COMMAND ${install_bundle} --component portable)
add_dependencies(bundle portable)

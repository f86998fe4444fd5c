# Defines the target `bundle`: an installation in bundle/ that needs only glibc and libstdc++.
#
# It is what `install` gives, with a worker that has Clang linked in, and the libraries that remain.

find_library(static_clang clangTooling PATHS "${llvm_libdir}" NO_DEFAULT_PATH NO_CACHE)
if(NOT TARGET torchleak-clang OR NOT static_clang OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_custom_target(bundle VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E echo "A bundle needs Linux and the static libraries of Clang 22."
    COMMAND "${CMAKE_COMMAND}" -E false)
  return()
endif()

file(GLOB archives "${llvm_libdir}/libclang*.a" "${llvm_libdir}/libLLVM*.a")
add_executable(bundled_worker EXCLUDE_FROM_ALL $<TARGET_OBJECTS:torchleak-clang>)
add_dependencies(bundled_worker torchleak-clang)
# The linker takes only what is used. LLVM's support library compresses with zlib and zstd.
target_link_libraries(bundled_worker PRIVATE torchleak_cpp -Wl,--start-group ${archives} -Wl,--end-group
  -l:libz.so.1 -l:libzstd.so.1)
target_link_options(bundled_worker PRIVATE LINKER:--gc-sections,--as-needed,--strip-all)
set_target_properties(bundled_worker PROPERTIES LINKER_LANGUAGE CXX OUTPUT_NAME torchleak-clang
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bundled_worker" INSTALL_RPATH "$ORIGIN/lib")
set_property(TARGET torchleak APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../libexec/torchleak/lib")

set(bundle_only COMPONENT bundle EXCLUDE_FROM_ALL)
install(TARGETS bundled_worker DESTINATION libexec/torchleak ${bundle_only})
# Most of the headers' bytes are for other processors and languages.
set(foreign_headers "altivec|hexagon|hvx|opencl|ppc_wrappers|vecintrin|la?sx|hlsl|arm_(mve|sve|sme)")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  string(APPEND foreign_headers "|arm_")
endif()
install(DIRECTORY "${llvm_libdir}/clang/22/include/" DESTINATION libexec/torchleak/clang-include ${bundle_only}
  REGEX "/(${foreign_headers})[^/]*$" EXCLUDE)
install(CODE [[
  set(libexec "${CMAKE_INSTALL_PREFIX}/libexec/torchleak")
  file(GLOB modules "${libexec}/*.so")
  file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR libraries MODULES ${modules}
    EXECUTABLES "${CMAKE_INSTALL_PREFIX}/bin/torchleak" "${libexec}/torchleak-clang"
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
  file(INSTALL ${libraries} DESTINATION "${libexec}/lib" FOLLOW_SYMLINK_CHAIN)
]] ${bundle_only})

set(bundle "${CMAKE_BINARY_DIR}/bundle")
set(install_bundle "${CMAKE_COMMAND}" --install "${CMAKE_BINARY_DIR}" --prefix "${bundle}" --strip)
add_custom_target(bundle VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${bundle}"
  COMMAND ${install_bundle}
  # Clang refuses precompiled stubs once the standard headers differ, as they do on another machine.
  COMMAND "${CMAKE_COMMAND}" -E rm "${bundle}/libexec/torchleak/stubs.pch"
          "${bundle}/libexec/torchleak/torchleak-clang"
  COMMAND ${install_bundle} --component bundle)
add_dependencies(bundle torchleak bundled_worker)

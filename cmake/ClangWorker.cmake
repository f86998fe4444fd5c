# Builds torchleak-clang and its precompiled stub headers, if Clang's development files are there.
#
# llvm-config is asked directly: CMake's own search can find the broken package of another version.

find_program(TORCHLEAK_LLVM_CONFIG NAMES llvm-config-22 llvm-config DOC "llvm-config of Clang 22")
if(TORCHLEAK_LLVM_CONFIG)
  foreach(query version includedir libdir)
    execute_process(COMMAND "${TORCHLEAK_LLVM_CONFIG}" --${query} OUTPUT_VARIABLE llvm_${query}
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
  find_library(clang_library clang-cpp PATHS "${llvm_libdir}" NO_DEFAULT_PATH NO_CACHE)
  find_library(llvm_library LLVM PATHS "${llvm_libdir}" NO_DEFAULT_PATH NO_CACHE)
endif()
if(NOT llvm_version MATCHES "^22\\." OR NOT clang_library OR NOT llvm_library
   OR NOT EXISTS "${llvm_includedir}/clang/AST/AST.h")
  # Search again next time, when it may have been installed.
  unset(TORCHLEAK_LLVM_CONFIG CACHE)
  message(WARNING "Clang 22's development files were not found, so this build will skip C++ and CUDA files.")
  return()
endif()

file(GLOB worker_sources CONFIGURE_DEPENDS frontends/cpp/worker/*.cpp)
add_library(worker_objects OBJECT ${worker_sources})
embed_files(worker_objects stub_header_files "frontends/cpp/stubs/*.h")
target_include_directories(worker_objects SYSTEM PRIVATE "${llvm_includedir}")
target_compile_definitions(worker_objects PRIVATE TORCHLEAK_CLANG_RESOURCE_DIR="${llvm_libdir}/clang/22")
# Its time goes to Clang's libraries. Optimized, it compiles slowly and GCC warns about Clang's inline code.
target_compile_options(worker_objects PRIVATE -O1 -Wno-nonnull)
compile_as_one(worker_objects)
optimize_barely(worker_objects)
target_link_libraries(worker_objects PUBLIC torchleak_cpp)

add_executable(torchleak-clang)
target_link_libraries(torchleak-clang PRIVATE worker_objects "${clang_library}" "${llvm_library}")
set_target_properties(torchleak-clang PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/torchleak")
set(precompiled_stubs "${CMAKE_BINARY_DIR}/libexec/torchleak/stubs.pch")
set(warn_of_slow_stubs "${CMAKE_COMMAND}" -E echo "warning: the stubs are not precompiled, so C++ will be slow")
add_custom_command(TARGET torchleak-clang POST_BUILD VERBATIM
  COMMAND torchleak-clang --precompile "${precompiled_stubs}" || ${warn_of_slow_stubs})
# A wheel has the worker of Portable.cmake instead.
if(NOT SKBUILD)
  add_dependencies(torchleak torchleak-clang)
endif()
install(TARGETS torchleak-clang DESTINATION libexec/torchleak COMPONENT worker)
install(FILES "${precompiled_stubs}" DESTINATION libexec/torchleak OPTIONAL COMPONENT worker)

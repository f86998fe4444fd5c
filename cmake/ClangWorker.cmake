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
add_executable(torchleak-clang ${worker_sources})
embed_files(torchleak-clang stub_header_files "frontends/cpp/stubs/*.h")
target_include_directories(torchleak-clang SYSTEM PRIVATE "${llvm_includedir}")
target_compile_definitions(torchleak-clang PRIVATE TORCHLEAK_CLANG_RESOURCE_DIR="${llvm_libdir}/clang/22")
# Its time goes to Clang's libraries. Optimized, it compiles slowly and GCC warns about Clang's inline code.
target_compile_options(torchleak-clang PRIVATE -O1 -Wno-nonnull)
target_link_libraries(torchleak-clang PRIVATE torchleak_cpp "${clang_library}" "${llvm_library}")
set_target_properties(torchleak-clang PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/torchleak")
set(precompiled_stubs "${CMAKE_BINARY_DIR}/libexec/torchleak/stubs.pch")
add_custom_command(TARGET torchleak-clang POST_BUILD COMMAND torchleak-clang --precompile "${precompiled_stubs}")
add_dependencies(torchleak torchleak-clang)
install(TARGETS torchleak-clang DESTINATION libexec/torchleak)
install(FILES "${precompiled_stubs}" DESTINATION libexec/torchleak)

# The part of Portable.cmake that makes a worker which needs neither LLVM nor any header on its machine.

file(GLOB archives "${llvm_libdir}/libclang*.a" "${llvm_libdir}/libLLVM*.a")
# LLVM's support library compresses with these, unless it was built without them.
foreach(name z zstd)
  find_library(${name}_library NAMES lib${name}.a lib${name}.so.1 NAMES_PER_DIR HINTS "${llvm_libdir}" NO_CACHE)
  if(${name}_library)
    list(APPEND archives "${${name}_library}")
    credit(lib${name} "${${name}_library}")
  endif()
endforeach()

add_executable(static_worker EXCLUDE_FROM_ALL)
# The linker takes only what is used.
target_link_libraries(static_worker PRIVATE worker_objects -Wl,--start-group ${archives} -Wl,--end-group
  ${CMAKE_DL_LIBS} rt)
target_link_options(static_worker PRIVATE LINKER:--gc-sections,--as-needed,--strip-all)
set_target_properties(static_worker PROPERTIES OUTPUT_NAME torchleak-clang RUNTIME_OUTPUT_DIRECTORY "${stage}"
  INSTALL_RPATH "$ORIGIN/lib")

set(collect_headers "${PROJECT_SOURCE_DIR}/distribution/collect_headers.py")
add_custom_command(OUTPUT "${stage}/headers.stamp" DEPENDS static_worker "${collect_headers}" VERBATIM
  COMMAND "${Python3_EXECUTABLE}" "${collect_headers}" "${stage}/headers" --compiler "${CMAKE_CXX_COMPILER}"
          --builtin "${llvm_libdir}/clang/22/include" --search ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
  COMMAND static_worker --precompile "${stage}/stubs.pch" || ${warn_of_slow_stubs}
  COMMAND "${CMAKE_COMMAND}" -E touch "${stage}/headers.stamp"
  COMMENT "Collecting headers for the worker")
add_custom_target(worker_headers DEPENDS "${stage}/headers.stamp")
add_dependencies(portable static_worker worker_headers)

set(in_headers COMPONENT headers EXCLUDE_FROM_ALL)
install(TARGETS static_worker DESTINATION libexec/torchleak ${in_portable})
install(DIRECTORY "${stage}/headers/clang" DESTINATION libexec/torchleak/headers ${in_portable})
install(DIRECTORY "${stage}/headers/c" "${stage}/headers/c++" DESTINATION libexec/torchleak/headers ${in_headers})
install(FILES "${stage}/stubs.pch" DESTINATION libexec/torchleak OPTIONAL ${in_headers})

credit(llvm "${llvm_libdir}/libLLVMSupport.a")
credit(clang "${static_clang}")
find_file(glibc_header features.h PATHS ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE)
find_file(linux_header linux/errno.h PATHS ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES} NO_DEFAULT_PATH NO_CACHE)
credit(glibc-headers "${glibc_header}")
credit(linux-headers "${linux_header}")

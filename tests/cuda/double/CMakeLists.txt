# Test doubles of the CUDA driver, CUPTI and the CUDA runtime, in ${CMAKE_BINARY_DIR}/cuda-double.

find_package(Threads REQUIRED)

function(add_double target folder file_name source_folder)
  file(GLOB sources CONFIGURE_DEPENDS "${source_folder}/*.cpp")
  add_library(${target} SHARED ${sources})
  target_link_libraries(${target} PRIVATE cuda_headers torchleak_warnings Threads::Threads ${CMAKE_DL_LIBS} ${ARGN})
  # Threads and exit handlers may still be inside a double after its user has closed it.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-z,defs LINKER:-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME "${file_name}"
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/cuda-double/${folder}" BUILD_RPATH_USE_ORIGIN ON)
endfunction()

add_double(cuda_double . libcuda.so driver)
set_target_properties(cuda_double PROPERTIES SOVERSION 1)

foreach(major 12 13)
  add_double(cuda_double_cupti${major} cupti${major} libcupti.so.${major} cupti cuda_double)
  # With the real soname, a preloaded double would keep out the real library, whose other symbols torch needs.
  set_target_properties(cuda_double_cupti${major} PROPERTIES NO_SONAME ON)
endforeach()

# Preloaded ahead of the real runtime. It serves programs built with the same major version as its headers.
add_double(cuda_double_runtime . libcudart.so.double runtime cuda_double)

# The tests compile their programs against the same headers.
file(GENERATE OUTPUT "${CMAKE_BINARY_DIR}/cuda-double/headers.txt"
  CONTENT "$<JOIN:$<TARGET_PROPERTY:cuda_headers,INTERFACE_INCLUDE_DIRECTORIES>,\n>")

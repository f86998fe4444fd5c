# Defines the target `cuda_headers`: those of the CUDA driver, CUPTI and NVTX. Nothing links their libraries.
#
# They come from a toolkit of CUDA 12 or later, or else from NVIDIA's own PyPI packages.

set(TORCHLEAK_CUDA_HEADERS "auto" CACHE STRING "Where CUDA's headers come from: auto, pypi or a toolkit's folder")

function(find_toolkit_headers result)
  set(roots "${TORCHLEAK_CUDA_HEADERS}")
  if(roots STREQUAL "auto")
    set(roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
  endif()
  foreach(root IN LISTS roots)
    find_path(cupti generated_cuda_meta.h PATHS "${root}/include" "${root}/extras/CUPTI/include"
      NO_DEFAULT_PATH NO_CACHE)
    if(cupti AND EXISTS "${root}/include/cuda.h" AND EXISTS "${root}/include/nvtx3/nvToolsExt.h")
      file(STRINGS "${root}/include/cuda.h" version REGEX "^#define CUDA_VERSION ")
      string(REGEX MATCH "[0-9]+" version "${version}")
      if(version GREATER_EQUAL 12000)
        set(${result} "${root}/include" "${cupti}" PARENT_SCOPE)
        return()
      endif()
    endif()
    unset(cupti)
  endforeach()
endfunction()

function(download_headers result)
  set(folder "${TORCHLEAK_DOWNLOAD_DIR}/cuda-13.0")
  if(NOT EXISTS "${folder}/.unpacked")
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    message(STATUS "Downloading CUDA's headers")
    # The headers are the same for every processor, so one set of hashes serves.
    execute_process(
      COMMAND "${Python3_EXECUTABLE}" -m pip download --quiet --no-deps --only-binary :all: --require-hashes
              --platform manylinux_2_25_x86_64 --platform manylinux2014_x86_64
              --requirement "${PROJECT_SOURCE_DIR}/requirements/cuda-headers.txt" --dest "${folder}"
      RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "pip could not download CUDA's headers. To build offline, set TORCHLEAK_CUDA_HEADERS "
                          "to a toolkit's folder.")
    endif()
    file(GLOB wheels "${folder}/*.whl")
    foreach(wheel IN LISTS wheels)
      file(ARCHIVE_EXTRACT INPUT "${wheel}" DESTINATION "${folder}" PATTERNS "nvidia/cu13/include/*")
    endforeach()
    file(REMOVE ${wheels})
    file(TOUCH "${folder}/.unpacked")
  endif()
  set(${result} "${folder}/nvidia/cu13/include" PARENT_SCOPE)
endfunction()

if(NOT TORCHLEAK_CUDA_HEADERS STREQUAL "pypi")
  find_toolkit_headers(cuda_header_folders)
endif()
if(NOT cuda_header_folders)
  if(NOT TORCHLEAK_CUDA_HEADERS MATCHES "^(auto|pypi)$")
    message(FATAL_ERROR "${TORCHLEAK_CUDA_HEADERS} is not a toolkit of CUDA 12 or later with CUPTI and NVTX.")
  endif()
  download_headers(cuda_header_folders)
endif()
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${cuda_header_folders})

# Defines the target `cuda_headers`: those of the CUDA driver, CUPTI and NVTX. Nothing links their libraries.
#
# They come from a toolkit of CUDA 12 or later, or else from NVIDIA's own PyPI packages. With neither,
# there is no such target.

set(TORCHLEAK_CUDA_HEADERS "auto" CACHE STRING "Where CUDA's headers come from: auto, pypi, none or a toolkit's folder")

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
    message(STATUS "Downloading CUDA's headers")
    # The headers are the same on every system, so one wheel's hash serves.
    execute_process(RESULT_VARIABLE status COMMAND ${pip_download} --only-binary :all: --python-version 3.12
      --platform manylinux_2_28_x86_64 --platform manylinux_2_25_x86_64 --platform manylinux2014_x86_64
      --requirement "${PROJECT_SOURCE_DIR}/requirements/cuda-headers.txt" --dest "${folder}")
    if(NOT status EQUAL 0)
      return()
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

if(NOT TORCHLEAK_CUDA_HEADERS MATCHES "^(pypi|none)$")
  find_toolkit_headers(cuda_header_folders)
endif()
if(NOT cuda_header_folders AND TORCHLEAK_CUDA_HEADERS MATCHES "^(auto|pypi)$")
  download_headers(cuda_header_folders)
endif()
if(cuda_header_folders)
  add_library(cuda_headers INTERFACE)
  target_include_directories(cuda_headers SYSTEM INTERFACE ${cuda_header_folders})
elseif(TORCHLEAK_CUDA_HEADERS MATCHES "^(auto|none)$")
  message(WARNING "This build has no CUDA headers, so `run` and `verify` will not trace CUDA with CUPTI.")
elseif(TORCHLEAK_CUDA_HEADERS STREQUAL "pypi")
  message(FATAL_ERROR "Python's pip could not download CUDA's headers.")
else()
  message(FATAL_ERROR "${TORCHLEAK_CUDA_HEADERS} is not a toolkit of CUDA 12 or later with CUPTI and NVTX.")
endif()

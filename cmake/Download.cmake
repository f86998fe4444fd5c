# Gets sources and headers from PyPI through pip, which knows the user's mirror, proxy and certificates.

set(TORCHLEAK_DOWNLOAD_DIR "${CMAKE_BINARY_DIR}/downloads" CACHE PATH "Where downloaded packages are kept")
find_package(Python3 COMPONENTS Interpreter)

# Only headers are taken from a wheel. They are the same on every system, so one hash serves.
set(pip_wheel_options --only-binary :all: --python-version 3.12 --platform manylinux_2_28_x86_64
  --platform manylinux_2_25_x86_64 --platform manylinux2014_x86_64)

# Sets SUCCEEDED. Further arguments go to pip.
function(pip_download requirements destination succeeded)
  set(status 1)
  if(Python3_FOUND)
    execute_process(
      COMMAND "${Python3_EXECUTABLE}" -m pip download --quiet --no-deps --require-hashes ${ARGN}
              --requirement "${requirements}" --dest "${destination}"
      RESULT_VARIABLE status)
  endif()
  string(COMPARE EQUAL "${status}" 0 result)
  set(${succeeded} ${result} PARENT_SCOPE)
endfunction()

# Unpacks a source package, or with WHEEL a wheel, and sets FOLDER. OFFLINE says how to do without it.
function(unpack_package name version sha256 folder_variable)
  cmake_parse_arguments(PARSE_ARGV 4 package WHEEL OFFLINE "")
  string(REPLACE "-" "_" stem "${name}")
  set(folder "${TORCHLEAK_DOWNLOAD_DIR}/${stem}-${version}")
  set(${folder_variable} "${folder}" PARENT_SCOPE)
  if(EXISTS "${folder}/.unpacked")
    return()
  endif()
  if(package_WHEEL)
    set(options ${pip_wheel_options})
    set(pattern "${folder}-*.whl")
    set(destination "${folder}")
  else()
    set(options --no-binary "${name}" --use-pep517 --ignore-requires-python)
    set(pattern "${folder}.tar.gz")
    set(destination "${TORCHLEAK_DOWNLOAD_DIR}")
  endif()
  message(STATUS "Downloading ${name} ${version}")
  file(WRITE "${folder}.txt" "${name}==${version} --hash=sha256:${sha256}\n")
  pip_download("${folder}.txt" "${TORCHLEAK_DOWNLOAD_DIR}" succeeded ${options})
  if(NOT succeeded)
    message(FATAL_ERROR "Python's pip could not download ${name} ${version}. To build offline, ${package_OFFLINE}.")
  endif()
  file(GLOB archive "${pattern}")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${destination}")
  file(TOUCH "${folder}/.unpacked")
endfunction()

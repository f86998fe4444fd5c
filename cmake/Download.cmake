# Gets what its makers publish on PyPI through pip, which knows the user's mirror, proxy and certificates.

include(FetchContent)
if(POLICY CMP0135)
  # Unpacked files are dated now, so that a new pin compiles again.
  cmake_policy(SET CMP0135 NEW)
endif()

set(TORCHLEAK_DOWNLOAD_DIR "${CMAKE_BINARY_DIR}/downloads" CACHE PATH "Where downloaded packages are kept")
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(pip_download "${Python3_EXECUTABLE}" -m pip download --quiet --no-deps --require-hashes)

# Unpacks an archive, without running its own build, and sets NAME_SOURCE_DIR.
function(fetch_archive name url sha256)
  FetchContent_Declare(${name} URL "${url}" URL_HASH SHA256=${sha256} SOURCE_SUBDIR none
    DOWNLOAD_DIR "${TORCHLEAK_DOWNLOAD_DIR}/${name}")
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

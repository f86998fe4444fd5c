# Keeps the list of other people's work in the product. Portable.cmake ships their licences.

set(TORCHLEAK_EXTRA_LICENSES "" CACHE STRING "Licences that the build cannot find, as a list of NAME=FILE")
set_property(GLOBAL PROPERTY torchleak_licenses ${TORCHLEAK_EXTRA_LICENSES})

# Each further argument is a licence, a header that opens with one, or any file of an installed package.
function(credit name)
  list(TRANSFORM ARGN PREPEND "${name}=" OUTPUT_VARIABLE entries)
  set_property(GLOBAL APPEND PROPERTY torchleak_licenses ${entries})
endfunction()

# Compiles data files into a target, so that the program needs nothing beside it.

# Defines `std::span<const EmbeddedFile> torchleak::FUNCTION()` over the files that match PATTERN.
function(embed_files target function pattern)
  file(GLOB files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${pattern}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(text "#include <vector>\n\n#include \"core/embedded_file.h\"\n\nnamespace torchleak {\n")
  string(APPEND text "std::span<const EmbeddedFile> ${function}() {\n  static const std::vector<EmbeddedFile> files{\n")
  foreach(file IN LISTS files)
    get_filename_component(stem "${file}" NAME_WE)
    file(READ "${file}" content)
    string(APPEND text "{\"${stem}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  string(APPEND text "  };\n  return files;\n}\n}\n")
  set(source "${CMAKE_BINARY_DIR}/generated/${function}.cpp")
  file(WRITE "${source}.new" "${text}")
  configure_file("${source}.new" "${source}" COPYONLY)
  target_sources(${target} PRIVATE "${source}")
endfunction()

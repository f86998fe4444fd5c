# Defines the target `tree_sitter_python`: the tree-sitter runtime and the Python grammar.
#
# Distributions ship no grammar, so both come unaltered from their makers' source packages on PyPI. 0.23.6 is the
# newest grammar whose package has its scanner, and tree-sitter 0.24 generated it. frontends/python/simplify.cpp
# covers later syntax.

set(TORCHLEAK_TREE_SITTER_DIR "" CACHE PATH "The lib/ folder of a source tree of tree-sitter")
set(TORCHLEAK_TREE_SITTER_PYTHON_DIR "" CACHE PATH "A source tree of tree-sitter-python that this runtime can load")
set(own_trees "set both TORCHLEAK_TREE_SITTER_DIR and TORCHLEAK_TREE_SITTER_PYTHON_DIR")

function(fetch_tree_sitter)
  set(names tree-sitter tree-sitter-python)
  set(versions 0.24.0 0.23.6)
  set(archives tree-sitter-0.24.0.tar.gz tree_sitter_python-0.23.6.tar.gz)
  set(sums abd95af65ca2f4f7eca356343391ed669e764f37748b5352946f00f7fc78e734
           354bfa0a2f9217431764a631516f85173e9711af2c13dbd796a8815acfe505d9)
  list(TRANSFORM archives PREPEND "${TORCHLEAK_DOWNLOAD_DIR}/")
  foreach(name version archive sum IN ZIP_LISTS names versions archives sums)
    if(NOT EXISTS "${archive}")
      message(STATUS "Downloading ${name} ${version}")
      file(WRITE "${archive}.txt" "${name}==${version} --hash=sha256:${sum}\n")
      list(APPEND commands COMMAND ${pip_download} --no-binary ${name} --use-pep517 --ignore-requires-python
        --requirement "${archive}.txt" --dest "${TORCHLEAK_DOWNLOAD_DIR}")
    endif()
  endforeach()
  if(commands)
    # These run side by side.
    execute_process(${commands})
  endif()
  foreach(name archive sum IN ZIP_LISTS names archives sums)
    if(NOT EXISTS "${archive}")
      message(FATAL_ERROR "Python's pip could not download ${name}. To build offline, ${own_trees}.")
    endif()
    fetch_archive(${name} "${archive}" ${sum})
  endforeach()
  credit(tree-sitter "${tree-sitter_SOURCE_DIR}/LICENSE")
  set(runtime "${tree-sitter_SOURCE_DIR}/tree_sitter/core/lib" PARENT_SCOPE)
  set(grammar "${tree-sitter-python_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

set(runtime "${TORCHLEAK_TREE_SITTER_DIR}")
set(grammar "${TORCHLEAK_TREE_SITTER_PYTHON_DIR}")
if(runtime AND grammar)
  credit(tree-sitter "${runtime}/../LICENSE")
elseif(runtime OR grammar)
  message(FATAL_ERROR "The runtime and the grammar must match: ${own_trees}, or neither.")
else()
  fetch_tree_sitter()
endif()
credit(icu "${runtime}/src/unicode/LICENSE")
credit(tree-sitter-python "${grammar}/LICENSE")

# The grammar's package leaves out the headers that tree-sitter copies from its runtime into each grammar.
set(grammar_headers "${CMAKE_BINARY_DIR}/generated/grammar")
file(GLOB runtime_headers "${runtime}/src/*.h")
file(COPY ${runtime_headers} DESTINATION "${grammar_headers}/tree_sitter")

add_library(tree_sitter_runtime STATIC "${runtime}/src/lib.c")
target_include_directories(tree_sitter_runtime SYSTEM PUBLIC "${runtime}/include" PRIVATE "${runtime}/src")
target_compile_definitions(tree_sitter_runtime PRIVATE _POSIX_C_SOURCE=200112L _DEFAULT_SOURCE _DARWIN_C_SOURCE)
# Its warnings are not ours to mend.
target_compile_options(tree_sitter_runtime PRIVATE -w)

add_library(tree_sitter_python STATIC "${grammar}/src/parser.c" "${grammar}/src/scanner.c")
target_include_directories(tree_sitter_python SYSTEM PUBLIC "${grammar}/src" "${grammar_headers}")
target_link_libraries(tree_sitter_python PUBLIC tree_sitter_runtime)

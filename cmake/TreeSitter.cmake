# Defines the target `tree_sitter_python`: the tree-sitter runtime and the Python grammar.
#
# Distributions ship a runtime too old for the grammar, and no grammar, so both come from their
# makers' PyPI source packages. Packagers can name their own source trees instead.

set(TORCHLEAK_TREE_SITTER_DIR "" CACHE PATH "The lib/ folder of tree-sitter 0.25 or later")
set(TORCHLEAK_TREE_SITTER_PYTHON_DIR "" CACHE PATH "A source tree of tree-sitter-python 0.25")
set(offline OFFLINE "set TORCHLEAK_TREE_SITTER_DIR and TORCHLEAK_TREE_SITTER_PYTHON_DIR")

set(runtime "${TORCHLEAK_TREE_SITTER_DIR}")
if(NOT runtime)
  unpack_package(tree-sitter 0.26.0
    b40c219edccc4564530c96f8f1556f6202b37cda964d1cbd7bd2b7e68b40a245 runtime ${offline})
  credit(tree-sitter "${runtime}/LICENSE")
  string(APPEND runtime "/tree_sitter/core/lib")
else()
  credit(tree-sitter "${runtime}/../LICENSE")
endif()
credit(icu "${runtime}/src/unicode/LICENSE")

set(grammar "${TORCHLEAK_TREE_SITTER_PYTHON_DIR}")
set(scanner "${grammar}/src/scanner.c")
if(NOT grammar)
  unpack_package(tree-sitter-python 0.25.0
    b13e090f725f5b9c86aa455a268553c65cadf325471ad5b65cd29cac8a1a68ac grammar ${offline})
  # The 0.25.0 package lacks its scanner. The older one has the same tokens, less t-strings.
  unpack_package(tree-sitter-python 0.23.6
    354bfa0a2f9217431764a631516f85173e9711af2c13dbd796a8815acfe505d9 older_grammar ${offline})
  file(READ "${older_grammar}/src/scanner.c" text)
  string(REPLACE "lexer->lookahead == 'F'"
         "lexer->lookahead == 'F' || lexer->lookahead == 't' || lexer->lookahead == 'T'" text "${text}")
  set(scanner "${CMAKE_BINARY_DIR}/generated/scanner.c")
  file(WRITE "${scanner}.new" "${text}")
  configure_file("${scanner}.new" "${scanner}" COPYONLY)
endif()
credit(tree-sitter-python "${grammar}/LICENSE")

add_library(tree_sitter_runtime STATIC "${runtime}/src/lib.c")
target_include_directories(tree_sitter_runtime SYSTEM PUBLIC "${runtime}/include" PRIVATE "${runtime}/src")
target_compile_definitions(tree_sitter_runtime PRIVATE _POSIX_C_SOURCE=200112L _DEFAULT_SOURCE _DARWIN_C_SOURCE)

add_library(tree_sitter_python STATIC "${grammar}/src/parser.c" "${scanner}")
target_include_directories(tree_sitter_python SYSTEM PUBLIC "${grammar}/src")
target_link_libraries(tree_sitter_python PUBLIC tree_sitter_runtime)

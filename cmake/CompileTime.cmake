# Keeps the build short, since `pip install .` and the pre-commit hook wait for it.

option(TORCHLEAK_UNITY "Compile each layer as one file; OFF makes a rebuild after a small edit quicker" ON)

# -O3 compiles for longer, and checks no faster.
foreach(language C CXX)
  string(REPLACE -O3 -O2 CMAKE_${language}_FLAGS_RELEASE "${CMAKE_${language}_FLAGS_RELEASE}")
endforeach()

# Most of a file's time would go to headers and templates that its neighbours need too.
function(compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TORCHLEAK_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # In so large a file these cost GCC much time, and gain the program next to none.
  set(slow_passes -fno-inline-functions -fno-inline-functions-called-once -fno-ipa-icf -fno-ipa-modref)
  target_compile_options(${target} PRIVATE "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:${slow_passes}>")
endfunction()

# For code in which a check spends little of its time.
function(optimize_lightly)
  set(slow_passes -fno-tree-dominator-opts -fno-tree-pta)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE "$<$<CONFIG:Release>:-O1;$<$<CXX_COMPILER_ID:GNU>:${slow_passes}>>")
  endforeach()
endfunction()

# For code that only calls other layers, or waits for another program.
function(optimize_barely target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endfunction()

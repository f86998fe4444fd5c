# Keeps the build short, since `pip install .` and the pre-commit hook wait for it.

option(TORCHLEAK_UNITY "Compile each layer as one file; OFF makes a rebuild after a small edit quicker" ON)

# -O3 compiles for longer, and checks no faster.
foreach(language C CXX)
  string(REPLACE -O3 -O2 CMAKE_${language}_FLAGS_RELEASE "${CMAKE_${language}_FLAGS_RELEASE}")
endforeach()

# Most of a file's time would go to headers and templates that its neighbours need too.
function(compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TORCHLEAK_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# For code in which a check spends little of its time.
function(optimize_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE
      "$<$<CONFIG:Release>:-O1;$<$<CXX_COMPILER_ID:GNU>:-fno-inline-functions-called-once>>")
  endforeach()
endfunction()

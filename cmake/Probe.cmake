# Builds what is loaded into the user's processes: the host probe, its operator new, the undo log, the CUPTI library and
# the agent.

foreach(name IN ITEMS probe operators undo)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS runner/${name}/*.cpp)
  add_library(torchleak_${name} MODULE ${sources})
  # It is never sanitized and links no C++ runtime: ours would take the place of the one that torch brings.
  target_link_libraries(torchleak_${name} PRIVATE torchleak_warnings Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(torchleak_${name} PRIVATE -O2 -fno-exceptions -fno-rtti -fno-builtin -fvisibility=hidden
    -fasynchronous-unwind-tables -ftls-model=initial-exec)
  target_link_options(torchleak_${name} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--as-needed,--exclude-libs,ALL,-z,now)
  set_target_properties(torchleak_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/torchleak")
endforeach()
# Fortified headers define functions that the undo log wraps, and a static's guard could block a signal handler.
target_compile_options(torchleak_undo PRIVATE -U_FORTIFY_SOURCE -fno-threadsafe-statics)

if(TARGET cuda_headers)
  file(GLOB cuda_sources CONFIGURE_DEPENDS runner/cuda/*.cpp)
  add_library(torchleak_cuda MODULE ${cuda_sources} runner/probe/callers.cpp)
  # Its C++ runtime is its own and hidden, so the program's may be older. It links neither CUPTI nor the driver.
  target_link_libraries(torchleak_cuda PRIVATE torchleak_warnings cuda_headers nlohmann_json::nlohmann_json
    Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(torchleak_cuda PRIVATE -O2 -fvisibility=hidden -fasynchronous-unwind-tables)
  target_link_options(torchleak_cuda PRIVATE -static-libstdc++ -static-libgcc
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/runner/cuda/exports.map"
    LINKER:--no-undefined,-z,nodelete,-z,now)
  set_target_properties(torchleak_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/torchleak")
  add_dependencies(torchleak torchleak_cuda)
  install(TARGETS torchleak_cuda LIBRARY DESTINATION libexec/torchleak)
endif()

file(GLOB_RECURSE agent_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/runner" runner/agent/*.py)
foreach(source IN LISTS agent_sources)
  set(copy "${CMAKE_BINARY_DIR}/libexec/torchleak/${source}")
  add_custom_command(OUTPUT "${copy}" DEPENDS "runner/${source}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${PROJECT_SOURCE_DIR}/runner/${source}" "${copy}")
  list(APPEND agent_copies "${copy}")
endforeach()
add_custom_target(torchleak_agent DEPENDS ${agent_copies})

add_dependencies(torchleak torchleak_probe torchleak_operators torchleak_undo torchleak_agent)
install(TARGETS torchleak_probe torchleak_operators torchleak_undo LIBRARY DESTINATION libexec/torchleak)
install(DIRECTORY runner/agent DESTINATION libexec/torchleak FILES_MATCHING PATTERN "*.py"
  PATTERN __pycache__ EXCLUDE)

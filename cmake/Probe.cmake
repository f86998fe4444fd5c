# Builds what is loaded into the user's processes: the host probe and its late twin, its operator new, the undo log,
# the CUPTI library, the agent and the Python package.

foreach(name IN ITEMS probe late_probe operators undo)
  file(GLOB_RECURSE ${name}_sources CONFIGURE_DEPENDS runner/${name}/*.cpp)
  add_library(torchleak_${name} MODULE ${${name}_sources})
  # It is never sanitized and links no C++ runtime: ours would take the place of the one that torch brings.
  target_link_libraries(torchleak_${name} PRIVATE torchleak_warnings Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(torchleak_${name} PRIVATE -O2 -fno-exceptions -fno-rtti -fno-builtin -fvisibility=hidden
    -fasynchronous-unwind-tables $<$<NOT:$<STREQUAL:${name},late_probe>>:-ftls-model=initial-exec>)
  target_link_options(torchleak_${name} PRIVATE -static-libstdc++ -static-libgcc
    LINKER:--as-needed,--exclude-libs,ALL,-z,now)
  set_target_properties(torchleak_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/torchleak")
endforeach()

# The late probe is the same code, compiled for dlopen: static thread-local room is scarce then, and the program's own
# libraries may need it. It never gives up its code, since pointers to its functions can outlive a measurement.
list(FILTER probe_sources EXCLUDE REGEX "/(cupti_calls|cupti_lookups|raw_uses)\\.cpp$")
add_library(late_probe_core OBJECT ${probe_sources})
target_link_libraries(late_probe_core PRIVATE torchleak_warnings)
target_compile_options(late_probe_core PRIVATE $<TARGET_PROPERTY:torchleak_late_probe,COMPILE_OPTIONS>)
set_target_properties(late_probe_core PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(late_probe_core PUBLIC TORCHLEAK_LATE_PROBE)
target_link_libraries(torchleak_late_probe PRIVATE late_probe_core)
target_link_options(torchleak_late_probe PRIVATE LINKER:--no-undefined,-z,nodelete
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/runner/late_probe/exports.map")

# Their files stay apart, since inlining across them would move the frames that they look at.
foreach(target IN ITEMS torchleak_probe late_probe_core)
  target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <span> <string_view>)
endforeach()

# Fortified headers define functions that the undo log wraps, and a static's guard could block a signal handler.
target_compile_options(torchleak_undo PRIVATE -U_FORTIFY_SOURCE -fno-threadsafe-statics)

if(TARGET cuda_headers)
  file(GLOB cuda_sources CONFIGURE_DEPENDS runner/cuda/*.cpp)
  add_library(torchleak_cuda MODULE ${cuda_sources} runner/probe/callers.cpp)
  # Its C++ runtime is its own and hidden, so the program's may be older. It links neither CUPTI nor the driver.
  target_link_libraries(torchleak_cuda PRIVATE torchleak_warnings cuda_headers nlohmann_json::nlohmann_json
    Threads::Threads ${CMAKE_DL_LIBS})
  compile_as_one(torchleak_cuda)
  target_compile_options(torchleak_cuda PRIVATE -O1 -fvisibility=hidden -fasynchronous-unwind-tables)
  target_link_options(torchleak_cuda PRIVATE -static-libstdc++ -static-libgcc
    "LINKER:--version-script=${PROJECT_SOURCE_DIR}/runner/cuda/exports.map"
    LINKER:--no-undefined,-z,nodelete,-z,now)
  set_target_properties(torchleak_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/libexec/torchleak")
  add_dependencies(torchleak torchleak_cuda)
  install(TARGETS torchleak_cuda LIBRARY DESTINATION libexec/torchleak)
endif()

# Puts the Python files of the folder SOURCE into libexec/torchleak/NAME, of the build and of an installation.
function(add_python_folder source name component)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/${source}" ${source}/*.py ${source}/py.typed)
  foreach(file IN LISTS files)
    set(copy "${CMAKE_BINARY_DIR}/libexec/torchleak/${name}/${file}")
    add_custom_command(OUTPUT "${copy}" DEPENDS "${source}/${file}"
      COMMAND "${CMAKE_COMMAND}" -E copy "${PROJECT_SOURCE_DIR}/${source}/${file}" "${copy}")
    list(APPEND python_copies "${copy}")
  endforeach()
  set(python_copies ${python_copies} PARENT_SCOPE)
  install(DIRECTORY ${source}/ DESTINATION libexec/torchleak/${name} COMPONENT ${component}
    FILES_MATCHING PATTERN "*.py" PATTERN py.typed PATTERN __pycache__ EXCLUDE)
endfunction()
add_python_folder(runner/agent agent command)
# A wheel has the package where pip puts packages.
add_python_folder(distribution/torchleak python/torchleak package)
# pytest finds its plugins by such files, which pip writes for a wheel.
set(metadata "${CMAKE_BINARY_DIR}/libexec/torchleak/python/torchleak.dist-info")
file(GENERATE OUTPUT "${metadata}/METADATA" CONTENT "Metadata-Version: 2.1\nName: torchleak\nVersion: ${PROJECT_VERSION}\n")
file(GENERATE OUTPUT "${metadata}/entry_points.txt" CONTENT "[pytest11]\ntorchleak = torchleak.pytest_plugin\n")
install(DIRECTORY "${metadata}" DESTINATION libexec/torchleak/python COMPONENT package)
add_custom_target(torchleak_agent DEPENDS ${python_copies})

set(probes torchleak_probe torchleak_late_probe torchleak_operators torchleak_undo)
add_dependencies(torchleak ${probes} torchleak_agent)
install(TARGETS ${probes} LIBRARY DESTINATION libexec/torchleak)

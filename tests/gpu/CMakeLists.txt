# build.py makes the suite's programs with nvcc. This target only puts the probe into the compile database,
# for clang-tidy and editors.

add_library(raw_probe OBJECT EXCLUDE_FROM_ALL probe/raw_probe.cpp)
target_link_libraries(raw_probe PRIVATE cuda_headers torchleak_warnings)

// The linker's names for the functions of libc10 that the probe stands in front of.
#pragma once

#define ALLOC_CPU "_ZN3c109alloc_cpuEm"
#define FREE_CPU "_ZN3c108free_cpuEPv"
#define OUT_OF_MEMORY "_ZN3c1025ProfiledCPUMemoryReporter11OutOfMemoryEm"

// c10::reportMemoryUsageToProfiler, from torch 2.0 and from 1.10 on. The device's allocator calls it for
// every block, in another library. Unlike torch's memory history, that leaves the program its own settings
// and peaks.
#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define OLDER_REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlllNS_6DeviceE"

// c10::reportOutOfMemoryToProfiler, from torch 2.0 and in 1.13. The caching allocator calls it as it gives
// up.
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define OLDER_REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElllNS_6DeviceE"

// What one process recorded. runner/trace/README.md describes the file.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "runner/trace/child_memory.h"
#include "runner/trace/journal.h"

namespace torchleak::runner {

// The first is warm-up, and a trend takes three more.
inline constexpr double kLeastSteps = 4;

struct NativeFrame {
  std::string library;
  uint64_t offset = 0;
  // From debug information, innermost first: inlined calls give several.
  std::vector<SourceLine> lines;
  // From the symbol table, without parameters and template arguments. Empty if the library has none for it.
  std::string function;
};

struct AllocationSite {
  // The innermost Python line outside torch, and the innermost in the user's own files.
  SourceLine inner;
  SourceLine own;
  // Empty for tensors and buffers.
  std::vector<NativeFrame> native;
  // A large block of a library's, such as the data of a NumPy array.
  bool is_buffer = false;
  // The native frames are torch's own.
  bool is_in_torch = false;
  bool is_on_device = false;

  bool is_tensor() const { return native.empty() && !is_buffer; }
};

struct GpuSite : AllocationSite {
  // As in the trace: "device", "pinned", "event" and so on.
  std::string kind;
  // For one of torch's own caches.
  bool is_torch = false;

  bool is_on_host() const { return kind == "pinned" || kind == "registered"; }
  bool is_memory() const {
    return is_on_host() || kind == "device" || kind == "managed" || kind == "stream-ordered" ||
           kind == "virtual";
  }
};

struct GpuUse {
  double bytes = 0;
  double count = 0;
  // Bytes whose free is queued on another stream than they came from.
  double pending = 0;
};

struct GpuSample {
  double step = 0;
  // Orders the samples of all clocks.
  double moment = 0;
  // Launches and releases so far.
  double work = 0;
  // Live blocks that have a record of CUPTI's, and had no callback.
  double unannounced = 0;
  // The sites that changed since the clock's sample before.
  std::map<size_t, GpuUse> changes;
  // The size of the stream-ordered pools, once CUPTI's records have caught up with the sample.
  std::optional<double> pools;
};

struct GpuEnd {
  double work = 0;
  // Allocations that must have a record, and those of them that have none.
  double expected = 0;
  double missing = 0;
  double dropped = 0;
  double unannounced = 0;
  // The sites that made something which the program never released.
  std::set<size_t> unreleased;
};

struct GpuTrace {
  std::string cupti_path;
  // 0 if CUPTI did not start.
  double cupti_version = 0;
  std::vector<GpuSite> sites;
  std::optional<GpuEnd> end;
  // These spoil only what CUPTI measured.
  std::vector<std::string> problems;
};

struct DeviceFigures {
  double allocated = 0;
  double reserved = 0;
};

// torch's own totals for its GPUs.
struct AllocatorFigures {
  std::string backend;
  double allocated = 0;
  double reserved = 0;
  // By torch's index, those that it has memory on.
  std::map<size_t, DeviceFigures> devices;
};

struct SiteUse {
  double bytes = 0;
  double blocks = 0;
  // In a sample, by its own collection. In a step, by all collections so far.
  double freed = 0;
};

struct SiteAtExit {
  double bytes = 0;
  double largest_block = 0;
  // How many tensor bytes had been allocated before its last block.
  double last_use = 0;
};

// What lies behind one chain.
struct Amounts {
  // Of tensors and arrays: in all, in NumPy's arrays, and in tensors that show only a small part of them.
  double bytes = 0;
  double arrays = 0;
  double oversized = 0;
  double blocks = 0;
  double nodes = 0;
  double hooks = 0;
  // Objects of extensions, into which Python cannot see.
  double natives = 0;
  // For a variable or a container: the bytes of Python's own objects, and its entries.
  double python = 0;
  double entries = 0;
  // For the deques with a `maxlen` on the way: their lengths and their limits.
  double queued = 0;
  double limit = 0;
};

inline constexpr std::array<std::pair<const char*, double Amounts::*>, 11> kAmounts{
    {{"bytes", &Amounts::bytes},
     {"arrays", &Amounts::arrays},
     {"oversized", &Amounts::oversized},
     {"blocks", &Amounts::blocks},
     {"nodes", &Amounts::nodes},
     {"hooks", &Amounts::hooks},
     {"natives", &Amounts::natives},
     {"python", &Amounts::python},
     {"entries", &Amounts::entries},
     {"queued", &Amounts::queued},
     {"limit", &Amounts::limit}}};

struct Way;

struct Holding : Amounts {
  // The chain with the indexes and keys that are known; empty if it has none.
  std::string expression;
  std::string native_type;
  // Null for a light chain, and in the traces of earlier releases.
  std::shared_ptr<const Way> way;
};

using Holders = std::map<Chain, Holding>;

// What a finding's holder kept at one sample.
struct Watched {
  double hits = 0;
  bool is_tied = false;
  // Kept by it alone.
  double bytes = 0;
  double nodes = 0;
  // Kept by it and perhaps by others.
  double shared_bytes = 0;
  double shared_nodes = 0;
  double references = 0;
  double freed = 0;
  double inside_step = 0;
  // Its graph contains what it held at the sample before.
  bool is_carried = false;
  // With a journal: the time of the sample, and the births of the largest blocks among `bytes`.
  Time time = 0;
  std::vector<Time> blocks;
};

struct Step {
  double step = 0;
  double live = 0;
  double peak = 0;
  double allocated = 0;
  double collected = 0;
  // The fewest live bytes at the end of any step since the record before.
  double low = 0;
  // The sites that changed since the record before.
  std::map<size_t, SiteUse> changes;
  // Set where another test of pytest's has begun; empty if it is none.
  std::optional<std::string> test;
  // Batches from workers, which are no part of `live`.
  double shared = 0;
  // Only with a journal.
  Time time = 0;
};

// Taken after a collection, unless nothing had risen.
struct Sample {
  double step = 0;
  double live = 0;
  double collected = 0;
  double shared = 0;
  double other = 0;
  double nodes = 0;
  double hooks = 0;
  double blocks = 0;
  // The part of `live` that is on a GPU, and how many of those blocks are of the least size.
  double device = 0;
  double least_blocks = 0;
  // Counts of Python's small objects, and of torch's objects for CUDA events, streams and graphs.
  double objects = 0;
  double handles = 0;
  // The process's private memory, and what of it is not malloc's. Only the changes of the latter mean
  // anything.
  double private_bytes = 0;
  double rest = 0;
  bool is_swept = true;
  std::optional<AllocatorFigures> allocator;
  std::map<size_t, SiteUse> sites;
  std::optional<Holders> holders;
  bool is_deep = false;
  // The search weighed Python's own objects too.
  bool is_weighed = false;
  Holders garbage;
  std::map<size_t, Watched> findings;
};

enum class ClockKind : uint8_t { Named, Optimizer, Backward, Loop, Kernel, Range, Allocation, Batch, Test };
std::string_view name_of(ClockKind kind);

// One way in which the process counted steps.
struct Clock {
  ClockKind kind = ClockKind::Loop;
  SourceLine place;
  // Of a kernel or a range.
  std::string name;
  // Of an allocation, among the GPU's.
  size_t site = 0;
  // Of two loops, the one around the other has the lower.
  double depth = 0;
  // A loop that makes the input of a backward pass, such as a rollout.
  bool is_inside_step = false;
  // torch.autograd.grad uses up its graphs.
  bool feeds_gradients = false;
  // Otherwise only samples have sites.
  bool has_sites_in_steps = false;
  // Not every step has a record.
  double step_count = 0;
  double peak_after_last_record = 0;
  std::vector<Step> steps;
  std::vector<Sample> samples;
  std::vector<GpuSample> gpu_samples;
};

// Stands for the parameters after one update, in a form that rounding barely changes.
struct ParameterDigest {
  double tensors = 0;
  // For each group of tensors.
  std::vector<double> norms;
  std::vector<double> sums;
};

struct FailedAllocation {
  double requested = 0;
  bool is_on_device = false;
  AllocationSite site;
  // Set if the CUPTI library recorded it. It and `sites` are then among the GPU's sites.
  std::optional<size_t> gpu_site;
  // With the earlier ones.
  double count = 0;
  Time time = 0;
  // The tensor bytes that had been allocated in all, and those that were live on that side.
  double allocated = 0;
  double live = 0;
  // By torch's caching allocator, with what is live; 0 if another failed.
  double reserved = 0;
  double direct = 0;
  double private_bytes = 0;
  std::map<size_t, SiteUse> sites;
  std::optional<Holders> holders;
  // By site: the bytes from before the last step's end in the holders that have got more from there since.
  std::map<size_t, double> piled;

  // On a GPU, with the CUDA memory from outside torch.
  double all_live() const { return live + (is_on_device ? direct : 0); }
};

// One of the user's files that the process had loaded.
struct LoadedFile {
  std::string path;
  std::string module;
  size_t size = 0;
};

struct Trace {
  std::string file;
  std::string run;
  std::string host;
  int64_t pid = 0;
  double started = 0;
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  std::optional<int64_t> local_size;
  std::string python;
  // Empty if torch was never imported.
  std::string torch;
  bool is_forked = false;
  // The program measured a part of itself, through the Python package.
  bool is_attached = false;
  // For a DataLoader worker, the process that started it.
  std::optional<int64_t> worker_of;
  // The launcher wrote it, and it holds only `children`.
  bool is_from_launcher = false;
  std::vector<ChildMemory> children;
  // Set in the trace that the judge makes for one of those: the name of its command.
  std::optional<std::string> child_name;
  bool uses_device = false;
  // The CUPTI library wrote it, not the agent, so it says nothing of the host.
  bool is_from_cupti = false;
  bool has_named_step = false;
  bool has_end = false;
  bool was_stopped = false;
  // A test had failed before --steps stopped it.
  bool had_failed = false;
  std::vector<Clock> clocks;
  std::vector<AllocationSite> sites;
  std::map<size_t, SiteAtExit> sites_at_exit;
  double allocated_at_exit = 0;
  GpuTrace gpu;
  // The last one.
  std::optional<FailedAllocation> failure;
  std::optional<Journal> journal;
  std::vector<Search> searches;
  std::vector<std::string> libraries;
  std::vector<LoadedFile> sources;
  std::vector<double> losses;
  // By the number of the update, from 1.
  std::map<size_t, ParameterDigest> parameters;
  std::set<std::string> loaded_paths;
  std::set<std::string> fixed_paths;
  std::set<size_t> reached;
  // A finding, and the index of one of its calls.
  std::set<std::pair<size_t, size_t>> called;
  std::map<size_t, std::string> unwatched;
  // Anything here makes the trace untrustworthy.
  std::vector<std::string> problems;
};

}  // namespace torchleak::runner

#include "runner/judge/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runner/judge/gpu_growth.h"
#include "runner/judge/phrases.h"

namespace torchleak::runner {
namespace {

// The allocating wrappers of the standard library, of CUDA and of Rust's crates say nothing.
bool is_wrapper(const SourceLine& line) {
  const auto parts = {"/include/c++/", "/include/cuda", "/include/crt/", "/thrust/",
                      "/cub/",         "/rustc/",       "/.cargo/"};
  return std::ranges::any_of(parts,
                             [&](const char* part) { return line.path.find(part) != std::string::npos; });
}

// The same, where only a function's name is known.
bool is_wrapper_function(std::string_view name) {
  const std::string_view last = name.substr(name.rfind(':') + 1);
  const auto words = {"alloc",       "Alloc", "operator new", "make_unique",
                      "make_shared", "grow",  "reserve",      "resize"};
  return name.starts_with("std::") || name.starts_with("__gnu_cxx::") || name.starts_with("alloc::") ||
         std::ranges::any_of(words, [&](const char* word) { return last.find(word) != std::string::npos; });
}

// A site's share of the garbage is its share of what the samples' own collections freed.
std::map<size_t, double> garbage_by_site(const Growth& growth, const Clock& clock) {
  std::map<size_t, double> rates;
  double total = 0;
  for (size_t index = 1; index < clock.samples.size(); ++index) {
    for (const auto& [site, use] : clock.samples[index].sites) {
      rates[site] += use.freed;
      total += use.freed;
    }
  }
  for (auto& [site, rate] : rates) rate *= growth.garbage / std::max(total, 1.0);
  return rates;
}

std::map<size_t, double> rise_by_site(const Growth& growth, const Clock& clock) {
  std::map<size_t, double> rates;
  for (const auto& [site, rise] : growth.sites) rates[site] = rise.per_step;
  if (std::ranges::any_of(rates, [](const auto& entry) { return entry.second >= kLeastTensorRise; }) ||
      clock.samples.size() < 2 || growth.tensors == 0)
    return rates;
  // No site rises by itself, so the growth is shared out by what each has gained.
  const Sample& first = clock.samples.front();
  const Sample& last = clock.samples.back();
  for (const auto& [site, use] : last.sites) {
    const double earlier = first.sites.contains(site) ? first.sites.at(site).bytes : 0;
    rates[site] = (use.bytes - earlier) / (last.step - first.step);
  }
  return rates;
}

std::vector<GrowingLine> lines_of(const Growth& growth, const Clock& clock, const Trace& trace) {
  std::map<std::pair<SourceLine, SourceLine>, double> rates;
  const bool is_garbage = growth.leader() == Memory::Garbage;
  for (const auto& [number, rate] :
       is_garbage ? garbage_by_site(growth, clock) : rise_by_site(growth, clock)) {
    if (number >= trace.sites.size() || rate <= 0) continue;
    const AllocationSite& site = trace.sites[number];
    const SourceLine place = place_of(site);
    rates[{place, caller_of(site, place)}] += rate;
  }
  std::vector<GrowingLine> lines;
  for (const auto& [places, rate] : rates) {
    if (rate >= std::max(kLeastShare * growth.bytes(), 1.0))
      lines.push_back({places.first, places.second, rate});
  }
  return lines;
}

std::vector<GrowingLine> gpu_lines(const Clock& clock, const Trace& trace) {
  std::vector<GrowingLine> lines;
  for (const auto& [number, rise] : rising_sites(clock, trace)) {
    const GpuSite& site = trace.gpu.sites[number];
    const SourceLine place = place_of(site);
    const GrowingLine one{.place = place, .caller = caller_of(site, place), .resource = resource_name(site)};
    auto same = std::ranges::find_if(lines, [&](const GrowingLine& other) {
      return std::tie(other.place, other.caller, other.resource) ==
             std::tie(one.place, one.caller, one.resource);
    });
    if (same == lines.end()) same = lines.insert(same, one);
    same->bytes_per_step += rise.bytes + rise.pending;
    same->handles_per_step += site.is_memory() ? 0 : rise.count;
  }
  return lines;
}

}  // namespace

SourceLine place_of(const AllocationSite& site) {
  if (site.native.empty()) return site.inner;
  for (const NativeFrame& frame : site.native) {
    const auto own = std::ranges::find_if_not(frame.lines, is_wrapper);
    if (own != frame.lines.end()) return *own;
  }
  const auto telling = std::ranges::find_if_not(site.native, is_wrapper_function, &NativeFrame::function);
  const auto first = telling == site.native.end() ? site.native.begin() : telling;
  // A stripped library names only the functions that it exports.
  for (auto frame = first; frame != site.native.end() && frame->library == first->library; ++frame) {
    if (!frame->function.empty()) return {fmt::format("{} ({})", frame->library, frame->function)};
  }
  return {fmt::format("{}+{:#x}", first->library, first->offset)};
}

SourceLine place_of(const Clock& clock, const Trace& trace) {
  const bool has_site =
      trace.is_from_cupti && clock.kind == ClockKind::Allocation && clock.site < trace.gpu.sites.size();
  return has_site ? place_of(trace.gpu.sites[clock.site]) : clock.place;
}

Causes causes_of(const Growth& growth, const Clock& clock, const Trace& trace) {
  const std::optional<Memory> memory = growth.leader();
  if (!memory) return {};
  Causes causes;
  if (growth.tensors > 0 || growth.extensions > 0 || memory == Memory::Garbage || memory == Memory::Heap)
    causes.lines = lines_of(growth, clock, trace);
  std::ranges::copy(gpu_lines(clock, trace), std::back_inserter(causes.lines));
  std::ranges::stable_sort(causes.lines, std::greater(), &GrowingLine::bytes_per_step);
  causes.lines.resize(std::min(causes.lines.size(), kMaxCauses));
  const auto [holders, were_compared, were_compared_deeply] = holders_of(growth, clock, trace);
  double explained = 0;
  for (const GrowingHolder& holder : holders) explained += holder.native_type.empty() ? holder.share : 1;
  causes.holders = holders;
  causes.were_holders_compared = were_compared;
  causes.is_held_by_graph_only = memory == Memory::Tensors && were_compared_deeply && explained < 0.5;
  return causes;
}

}  // namespace torchleak::runner

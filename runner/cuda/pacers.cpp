#include "runner/cuda/pacers.h"

#include <cxxabi.h>
#include <fnmatch.h>

namespace torchleak::cuda {
namespace {

constexpr size_t kMaxClocks = 256;
constexpr size_t kMaxKernels = 1 << 14;
constexpr size_t kKernelsShown = 5;
// After these, samples are a tenth apart, so a trace grows with the logarithm of the steps.
constexpr uint64_t kDenseSteps = 20;

std::string demangled(const std::string& symbol) {
  // A plain name such as `f` would be read as a type.
  if (!symbol.starts_with("_Z")) return symbol;
  int status = 0;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status), &std::free);
  return text == nullptr ? symbol : text.get();
}

}  // namespace

std::string kernel_name(const std::string& symbol) {
  std::string name;
  int depth = 0;
  for (const char letter : demangled(symbol)) {
    depth += letter == '<' || letter == '(' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= letter == '>' || letter == ')' ? 1 : 0;
  }
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  // What is left of an anonymous namespace.
  for (size_t gap = 0; (gap = name.find("::::")) != std::string::npos;) name.erase(gap, 2);
  return name.starts_with("::") ? name.substr(2) : name;
}

bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::optional<Tick> Pacers::advance(Pacer& pacer, const std::function<Json()>& describe) {
  // The first step is warm-up, and what happens only once needs no clock.
  if (++pacer.steps < 2) return std::nullopt;
  if (!pacer.clock) {
    if (clocks_.size() == kMaxClocks) return std::nullopt;
    pacer.clock = clocks_.size();
    clocks_.push_back(&pacer);
    Json fields{{"clock", *pacer.clock}};
    fields.update(describe());
    journal_.write("clock", fields);
  }
  const bool is_last = &pacer == &named_ && pacer.steps == settings_.max_steps;
  if (!is_last && pacer.steps > kDenseSteps && 10 * pacer.steps < 11 * pacer.sampled_step)
    return std::nullopt;
  pacer.sampled_step = pacer.steps;
  return Tick{*pacer.clock, pacer.steps, is_last};
}

std::optional<Tick> Pacers::after_launch(std::string_view symbol) {
  auto known = kernels_.find(symbol);
  if (known == kernels_.end()) {
    const std::string name = kernel_name(std::string(symbol));
    const std::string& wanted = settings_.step_kernel;
    const bool is_named =
        !wanted.empty() && (wanted == symbol || matches(wanted, name) || matches("*::" + wanted, name));
    if (kernels_.size() >= kMaxKernels && !is_named) return std::nullopt;
    known = kernels_.emplace(symbol, Kernel{name, is_named}).first;
  }
  Kernel& kernel = known->second;
  if (settings_.names_step() && !kernel.is_named) return std::nullopt;
  return advance(kernel.is_named ? named_ : kernel.pacer,
                 [&] { return Json{{"kind", "kernel"}, {"name", kernel.name}}; });
}

std::optional<Tick> Pacers::at_acquisition(size_t site) {
  if (settings_.names_step()) return std::nullopt;
  return advance(sites_[site], [&] { return Json{{"kind", "allocation"}, {"site", site}}; });
}

std::optional<Tick> Pacers::at_named_range() {
  return advance(named_, [&] { return Json{{"kind", "range"}, {"name", settings_.step_range}}; });
}

std::vector<uint64_t> Pacers::step_counts() const {
  std::vector<uint64_t> counts;
  counts.reserve(clocks_.size());
  for (const Pacer* pacer : clocks_) counts.push_back(pacer->steps);
  return counts;
}

std::string Pacers::why_no_steps() const {
  if (!settings_.names_step() || named_.steps > 0) return "";
  if (!settings_.step_range.empty()) return "no NVTX range named `" + settings_.step_range + "` began";
  std::set<std::string> names;
  for (const auto& [symbol, kernel] : kernels_) names.insert(kernel.name);
  std::string text = "no kernel named `" + settings_.step_kernel + "` was launched";
  size_t shown = 0;
  for (const std::string& name : names) {
    if (shown == kKernelsShown) return text + " and " + std::to_string(names.size() - shown) + " more";
    text += (shown++ == 0 ? "; the program launched `" : ", `") + name + "`";
  }
  return text;
}

}  // namespace torchleak::cuda

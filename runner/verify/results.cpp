#include "runner/verify/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace torchleak::runner {
namespace {

// Threads add up floats in no fixed order.
constexpr double kTolerance = 1e-5;

bool is_close(double left, double right, double scale) {
  return left == right || (std::isnan(left) && std::isnan(right)) ||
         std::abs(left - right) <= kTolerance * scale;
}

bool is_same(double left, double right) {
  return is_close(left, right, std::min(std::abs(left), std::abs(right)));
}

// A sum can be near zero, so its norm gives the scale.
bool is_same_digest(const ParameterDigest& left, const ParameterDigest& right) {
  if (!std::ranges::equal(left.norms, right.norms, is_same)) return false;
  for (size_t group = 0; group < left.sums.size(); ++group) {
    if (!is_close(left.sums[group], right.sums[group], left.norms[group])) return false;
  }
  return true;
}

}  // namespace

Comparison compare_losses(const Trace& before, const Trace& after) {
  Comparison losses{.count = std::min(before.losses.size(), after.losses.size())};
  const auto different = std::ranges::mismatch(before.losses, after.losses, is_same).in1;
  const auto matching = static_cast<size_t>(different - before.losses.begin());
  if (matching < losses.count) losses.first_difference = matching + 1;
  return losses;
}

Comparison compare_parameters(const Trace& before, const Trace& after) {
  Comparison parameters;
  for (const auto& [update, digest] : before.parameters) {
    const auto other = after.parameters.find(update);
    if (other == after.parameters.end() || other->second.tensors != digest.tensors) continue;
    ++parameters.count;
    if (!parameters.first_difference && !is_same_digest(digest, other->second))
      parameters.first_difference = update;
  }
  return parameters;
}

std::string describe_results(const Comparison& losses, const Comparison& parameters) {
  std::string text =
      losses.count == 0 ? "no losses to compare" : fmt::format("all {} losses match", losses.count);
  if (losses.first_difference)
    text = fmt::format("the losses differ from backward pass {} on", *losses.first_difference);
  if (parameters.first_difference)
    return fmt::format("{}; the parameters differ from update {} on", text, *parameters.first_difference);
  return parameters.count == 0 ? text : text + "; the parameters match";
}

}  // namespace torchleak::runner

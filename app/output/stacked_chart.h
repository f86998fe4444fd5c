// Draws memory over time as stacked bands, with the peak, the steps and a failed allocation marked.
#pragma once

#include "runner/peak/bands.h"

namespace torchleak {

struct Layer {
  // Its place among the bands.
  size_t band = 0;
  // Already escaped.
  std::string label;
  // The id that it links to, and its class in the style sheet.
  std::string target;
  std::string style;
};

// The first layer lies at the bottom. `id` is unique on the page.
std::string stacked_chart(const runner::Chart& chart, const std::vector<runner::Band>& bands,
                          const std::vector<Layer>& layers, std::string_view id, std::string_view title);

}  // namespace torchleak

// Draws a figure over steps. The vertical axis always starts at zero.
#pragma once

#include "app/output/measurements.h"

namespace torchleak {

// Each line starts with `indent`. Empty if there are too few points.
std::string terminal_chart(const Plot& plot, std::string_view indent);
std::string svg_chart(const Plot& plot);

}  // namespace torchleak

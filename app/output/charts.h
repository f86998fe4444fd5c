// Draws a figure over steps. The vertical axis always starts at zero.
#pragma once

#include "app/output/measurements.h"

namespace torchleak {

// Each line starts with `indent`. Empty if there are too few points.
std::string terminal_chart(const Plot& plot, std::string_view indent);
std::string svg_chart(const Plot& plot);
// A top for the axis whose label, and that of its half, are round.
double axis_top(double value, bool is_in_bytes);
std::string grid_line(double left, double right, double y, const std::string& label);

}  // namespace torchleak

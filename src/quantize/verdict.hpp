#pragma once

#include "quantize/image_roles.hpp"
#include "quantize/rescue.hpp"

namespace detquant {

/// `seen` and `in_check` are the classes that the float model detects in the calibration and in the check.
void warn_of_coverage(const Detector& detector, std::set<int> seen, std::set<int> in_check, Warnings& warnings);

MeasuredLoss measure_loss(const Interval& points, const ImageRoles& images, std::optional<double> budget);

/// Empty if the model passes.
std::string verdict_on(const Attempt& attempt, const Check& check, const QuantizeOptions& options,
                       const QuantizeResult& result);

}  // namespace detquant

#pragma once

#include "validate/fallback.hpp"
#include "validate/image_roles.hpp"

namespace detquant {

/// The sets are the classes that the float model detects in the calibration and the validation images.
void warn_of_coverage(const DetectorModel& detector, std::set<int> seen, std::set<int> in_validation,
                      Warnings& warnings);

MeasuredLoss measure_loss(const Interval& points, const ImageRoles& images, std::optional<double> budget);

/// Empty if the model passes. `refusal` is why the target's compiler may refuse it, if it may.
std::string verdict_on(const Attempt& attempt, const Validator& validator, const QuantizeOptions& options,
                       const std::string& refusal, const QuantizeResult& result);

}  // namespace detquant

#pragma once

#include "detector/trial/trial.hpp"

// Anchors that no graph holds and no published set matches can be measured, since the model shows what it was trained
// with. Each function takes readings whose heads have anchors.
namespace detquant {

/// For each reading, the anchors under which all proposals for one object have one size. That leaves a common factor
/// for each axis open.
std::vector<Anchors> fit_proportions(const Trial& trial, const std::vector<std::size_t>& readings,
                                     const Preprocess& preprocess);

/// That factor, across and down. Labels end where a picture does, so the box of an object that is cut off must end
/// there too. Absent if too few objects could be cut.
std::optional<Grid::Pair> measure_anchor_scale(const Trial& trial, std::size_t reading, const Preprocess& preprocess);

}  // namespace detquant

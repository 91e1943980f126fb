#pragma once

#include "detector/preprocess/known_preprocess.hpp"
#include "detector/trial/trial.hpp"

namespace detquant {

/// The usual scalings that the graph allows, with the order and the fit of `known`, and with its own scaling first.
std::vector<Preprocess> scalings_to_try(const KnownPreprocess& known);

/// What was known, unless the images clearly say otherwise. `working` is a scaling under which the reading passed.
PreprocessChoice choose_scaling(Trial& trial, std::size_t reading, const KnownPreprocess& known,
                                const std::optional<Preprocess>& working);

}  // namespace detquant

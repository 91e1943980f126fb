#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "detquant/preprocess.hpp"

namespace detquant {

/// "RGB, 0..1, letterbox to 640x640", with the mean and std where no plain range says the same.
std::string describe(const Preprocess& preprocess);

std::string_view name_of(Fit fit);
std::optional<Fit> fit_named(std::string_view name);

}  // namespace detquant

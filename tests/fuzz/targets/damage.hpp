#pragma once

#include <string>

#include "core/random.hpp"

namespace detquant::fuzz {

/// One to three edits, of the kinds that break text and of those that break binary formats.
std::string with_damage(std::string bytes, Random& random);

}  // namespace detquant::fuzz

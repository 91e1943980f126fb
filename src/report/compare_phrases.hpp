#pragma once

#include "detquant/compare.hpp"

namespace detquant {

// What the summary and the page both say.

/// The figures behind the verdict, a line each.
std::vector<std::string> describe_figures(const CompareResult& result);

/// "clipped_range at 'conv_5' (node Conv_12)", with the converted model's name where that differs.
std::string describe_finding(const Finding& finding);

/// With a capital and a full stop.
std::string as_sentence(std::string text);

}  // namespace detquant

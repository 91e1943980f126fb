#pragma once

#include <vector>

#include "detquant/preprocess.hpp"
#include "diagnose/layers/suspect.hpp"

namespace detquant {

/// A preprocessing that people use in place of the right one.
struct InputMistake {
  Preprocess preprocess;
  Explanation explanation;
};

/// Those of the colours and the scaling. `in_weights` words them for a model that has the mistake inside it.
std::vector<InputMistake> input_mistakes(const Preprocess& right, bool in_weights);

}  // namespace detquant

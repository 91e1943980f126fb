#include "diagnose/causes/input_mistakes.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "data/images/preprocess_text.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {

std::vector<InputMistake> input_mistakes(const Preprocess& right, bool in_weights) {
  const char* where = in_weights ? "Convert again with the source's preprocessing, or make up for it in what you feed "
                                   "the model. The source takes"
                                 : "Feed the model what the source takes:";
  const std::string fix = fmt::format("{} {}", where, describe(right));
  std::vector<InputMistake> mistakes;
  const auto add = [&](const Preprocess& wrong, const char* cause, const std::string& message) {
    if (wrong != right && std::ranges::count(mistakes, wrong, &InputMistake::preprocess) == 0)
      mistakes.push_back({wrong, {cause, message, fix}});
  };
  const auto scaled = [&](float factor) {
    Preprocess wrong = right;
    for (float& divisor : wrong.std) divisor /= factor;
    return wrong;
  };
  Preprocess swapped = right;
  swapped.bgr = !right.bgr;
  for (const Preprocess& wrong : {swapped, conventions::arranged(right, !right.bgr, right.fit)})
    add(wrong, "swapped_channels", "the first layer takes red and blue the other way round");
  add(scaled(255), "missing_division", "the first layer sees its input 255 times too large");
  add(scaled(1.F / 255), "wrong_preprocessing",
      "the first layer sees its input 255 times too small: it is divided twice");
  for (const bool bgr : {right.bgr, !right.bgr}) {
    for (Preprocess wrong : {conventions::unit, conventions::bytes, conventions::imagenet, conventions::signed_unit}) {
      wrong.size = right.size;
      wrong = conventions::arranged(wrong, bgr, right.fit);
      add(wrong, "wrong_preprocessing", "the results are those that the source gives for " + describe(wrong));
    }
  }
  return mistakes;
}

}  // namespace detquant

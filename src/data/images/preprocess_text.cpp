#include "data/images/preprocess_text.hpp"

#include <fmt/ranges.h>

#include <array>

namespace detquant {
namespace {

using Channels = std::array<float, 3>;

/// In the order of `Fit`, and spelt as in flags and descriptions.
constexpr std::array<std::string_view, 3> fit_names{"letterbox", "corner", "stretch"};

std::string text_of(const Channels& values) {
  if (values[0] == values[1] && values[1] == values[2]) return fmt::format("{:g}", values[0]);
  return fmt::format("{:g}", fmt::join(values, "/"));
}

std::string describe_values(const Preprocess& preprocess) {
  const auto is = [&](float mean, float spread) {
    return preprocess.mean == Channels{mean, mean, mean} && preprocess.std == Channels{spread, spread, spread};
  };
  if (is(0, 255)) return "0..1";
  if (is(0, 1)) return "0..255";
  if (is(127.5, 127.5)) return "-1..1";
  return fmt::format("mean {}, std {}", text_of(preprocess.mean), text_of(preprocess.std));
}

}  // namespace

std::string describe(const Preprocess& preprocess) {
  return fmt::format("{}, {}, {} to {}x{}", preprocess.bgr ? "BGR" : "RGB", describe_values(preprocess),
                     preprocess.fit == Fit::corner ? "corner letterbox" : name_of(preprocess.fit),
                     preprocess.size.width, preprocess.size.height);
}

std::string_view name_of(Fit fit) { return fit_names.at(static_cast<std::size_t>(fit)); }

std::optional<Fit> fit_named(std::string_view name) {
  for (const Fit fit : {Fit::letterbox, Fit::corner, Fit::stretch}) {
    if (name_of(fit) == name) return fit;
  }
  return std::nullopt;
}

}  // namespace detquant

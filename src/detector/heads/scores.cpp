#include "detector/heads/scores.hpp"

namespace detquant {
namespace {

/// On a blank image, a background logit leads every class by at least this: over four times the odds.
constexpr double background_lead = 1.5;

}  // namespace

std::string Scoring::apply(Decoder& decoder, const std::string& rows) const {
  std::string scores = rows;
  if (function == "Softmax") scores = decoder.build.add(function, {rows}, {{"axis", -1}});
  if (function == "Sigmoid") scores = decoder.apply(function, rows);
  return has_background || first > 0 ? decoder.take(scores, first, first + classes) : scores;
}

std::optional<Scoring> find_scoring(const Rows& rows, std::int64_t first) {
  const std::int64_t width = rows.width() - first;
  const Column::Kind kind = width > 0 ? rows.columns[first].kind : Column::Kind::computed;
  if (kind == Column::Kind::computed || run_of(rows.columns, first, kind) != width) return std::nullopt;
  if (kind == Column::Kind::sigmoid) return Scoring{"", first, width};

  std::vector<double> means;
  for (std::int64_t column = first; column < rows.width(); ++column) means.push_back(rows.blank_mean(column));
  const auto top = std::ranges::max_element(means);
  const bool is_raw = kind == Column::Kind::raw;
  const auto rivals = std::ranges::count_if(means, [&](double mean) { return mean > *top - background_lead; });
  const bool stands_out = is_raw ? *top > 0 && rivals == 1 : *top > 0.5;
  // SSD puts the background first, and DETR last.
  if (width > 1 && stands_out && (top == means.begin() || top + 1 == means.end()))
    return Scoring{is_raw ? "Softmax" : "", first + (top == means.begin() ? 1 : 0), width - 1, true};
  if (is_raw && *top > -1) return std::nullopt;
  return Scoring{is_raw ? "Sigmoid" : "", first, width};
}

}  // namespace detquant

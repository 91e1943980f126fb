#include <fmt/format.h>
#include <algorithm>
#include <numeric>

#include "diagnose/boxes/sighting.hpp"
#include "diagnose/causes/score_mistakes.hpp"

namespace detquant {
namespace {

constexpr std::size_t classes_an_image = 5;  ///< Each class costs a scan of all candidates.

std::size_t class_count(const Outcome& source) { return source.scores.shape().back(); }

bool has_objectness(const Outcome& source) { return source.objectness.dtype() == DType::float32; }

float objectness_of(const Outcome& source, std::size_t row) {
  return has_objectness(source) ? source.objectness.values<float>()[row] : 1;
}

std::span<const float> classes_of(const Outcome& source, std::size_t row) {
  return (has_objectness(source) ? source.classes : source.scores)
      .values<float>()
      .subspan(row * class_count(source), class_count(source));
}

/// A softmax of the classes, where `odds` gives the exponential of what goes into it.
Scorer softmax_by(float (*odds)(float share)) {
  return [odds](const Outcome& source, std::size_t row, std::size_t label) {
    const std::span<const float> shares = classes_of(source, row);
    return objectness_of(source, row) * odds(shares[label]) /
           std::transform_reduce(shares.begin(), shares.end(), 0.F, std::plus<>(), odds);
  };
}

Scorer joined_by(float (*join)(float objectness, float share)) {
  return [join](const Outcome& source, std::size_t row, std::size_t label) {
    return join(objectness_of(source, row), classes_of(source, row)[label]);
  };
}

std::vector<std::pair<Explanation, Scorer>> score_mistakes() {
  const Explanation no_objectness{"missing_objectness",
                                  "a score is the class's alone, where the source multiplies it by the objectness",
                                  "Multiply each class's score by its box's objectness"};
  return {
      {double_sigmoid(), joined_by([](float object, float share) { return sigmoid(object * share); })},
      {double_sigmoid(), joined_by([](float object, float share) { return sigmoid(object) * sigmoid(share); })},
      {double_sigmoid(), joined_by([](float object, float share) { return sigmoid(object) * share; })},
      {double_sigmoid(), joined_by([](float object, float share) { return object * sigmoid(share); })},
      {softmax_for_sigmoid(), softmax_by([](float share) { return (share + 1e-20F) / std::max(1e-7F, 1 - share); })},
      {softmax_for_sigmoid(), softmax_by([](float share) { return std::exp(share); })},
      {no_objectness, joined_by([](float /*object*/, float share) { return share; })}};
}

/// A second sigmoid confines scores to 0.5..0.73, or to 0.25..0.53 if it acts on both objectness and class.
std::optional<ScoreFinding> by_band(const std::vector<Sighting>& sightings) {
  constexpr std::size_t flood = 20;  // With every score lifted, many boxes pass any threshold.
  std::vector<float> scores;
  for (const Sighting& sighting : sightings) {
    if (sighting.reported.size() < flood) return std::nullopt;
    for (const Detection& detection : sighting.reported) scores.push_back(detection.score);
  }
  const auto [low, high] = std::ranges::minmax(scores);
  if (!(low >= 0.499F && high <= 0.732F) && !(low >= 0.249F && high <= 0.535F)) return std::nullopt;
  return ScoreFinding{
      {double_sigmoid(), fmt::format("All {} scores lie between {:.2f} and {:.2f}", scores.size(), low, high)}};
}

}  // namespace

float true_score(const Outcome& source, std::size_t row, std::size_t label) {
  return source.scores.values<float>()[row * class_count(source) + label];
}

double score_misfit(const std::vector<Sighting>& sightings, const Scorer& scorer) {
  std::vector<double> misfits;
  for (const auto& [size, reported, source] : sightings) {
    std::set<std::size_t> labels;
    for (const Detection& best : reported) {
      if (labels.size() == classes_an_image || best.score < reported.front().score / 4) break;
      if (static_cast<std::size_t>(best.label) >= class_count(source) || !labels.insert(best.label).second) continue;
      float predicted = 0;
      for (std::int64_t row = 0; row < source.scores.shape()[1]; ++row)
        predicted = std::max(predicted, scorer(source, row, best.label));
      misfits.push_back(std::abs(predicted - best.score));
    }
  }
  // A pipeline that keeps only each box's best class misses some.
  std::ranges::sort(misfits);
  misfits.resize(misfits.size() - misfits.size() / 5);
  return misfits.empty() ? 0 : std::accumulate(misfits.begin(), misfits.end(), 0.0) / misfits.size();
}

std::optional<ScoreFinding> find_score_mistake(const std::vector<Sighting>& sightings) {
  const double misfit = score_misfit(sightings, true_score);
  if (!explains_misfit(0, misfit)) return std::nullopt;
  std::optional<ScoreFinding> best;
  double least = misfit;
  for (const auto& [explanation, scorer] : score_mistakes()) {
    const double left = score_misfit(sightings, scorer);
    if (left >= least || !explains_misfit(left, misfit)) continue;
    least = left;
    best = {
        {explanation,
         fmt::format(
             "The best scores are {:.3f} from the source's, and {:.3f} from what the source gives with this mistake",
             misfit, left)},
        scorer};
  }
  return best ? best : by_band(sightings);
}

}  // namespace detquant

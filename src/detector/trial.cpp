#include "detector/trial.hpp"

#include <cmath>
#include <numeric>

#include "detector/recurrence.hpp"

namespace detquant {
namespace {

constexpr std::size_t images_to_confirm = 8;
constexpr std::size_t images_to_overturn = 32;
constexpr double enough_evidence = 1;  // About two sure detections.
constexpr double hopeless_share = 0.4;

}  // namespace

Trial::Trial(const Detector& detector, const ImageSet& images, const Workers& workers)
    : input_(detector.input), predictor_(detector, detector.graph), images_(images), workers_(workers) {}

std::vector<double>& Trial::results(const Preprocess& candidate) {
  for (auto& [known, values] : results_) {
    if (known == candidate) return values;
  }
  return results_.emplace_back(candidate, std::vector<double>{}).second;
}

void Trial::extend(const std::vector<Preprocess>& candidates, std::size_t count) {
  std::vector<std::pair<Preprocess, std::size_t>> jobs;
  for (const Preprocess& candidate : candidates) {
    for (std::size_t image = results(candidate).size(); image < count; ++image) jobs.emplace_back(candidate, image);
  }
  std::vector<double> values(jobs.size());
  workers_.for_each("Trying", jobs.size(), [&](std::size_t job) {
    values[job] = recurrence(predictor_, input_.load(images_[jobs[job].second]), jobs[job].first);
  });
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    results(jobs[job].first).push_back(values[job]);
    saw_anything_ = saw_anything_ || values[job] > 0;
  }
  images_used_ = std::max(images_used_, count);
}

double Trial::total(const Preprocess& candidate, std::size_t count) {
  return std::accumulate(results(candidate).begin(), results(candidate).begin() + count, 0.0);
}

/// By a wide margin, or by more than two standard errors of the differences image by image.
bool Trial::clearly_beats(const Preprocess& one, const Preprocess& other, std::size_t count) {
  const double lead = total(one, count) - total(other, count);
  if (total(one, count) >= enough_evidence && total(other, count) < hopeless_share * total(one, count)) return true;
  double scatter = 0;
  for (std::size_t image = 0; image < count; ++image)
    scatter += std::pow(results(one)[image] - results(other)[image] - lead / count, 2);
  return count >= 4 && lead > 2 * std::sqrt(scatter * count / (count - 1));
}

Trial::Outcome Trial::hold(std::vector<Preprocess> candidates) {
  const Preprocess favourite = candidates.front();
  std::size_t count = std::min<std::size_t>(2, images_.size());
  for (;; count = std::min(2 * count, images_.size())) {
    extend(candidates, count);
    std::ranges::stable_sort(candidates, std::greater<>(),
                             [&](const Preprocess& candidate) { return total(candidate, count); });
    const Preprocess leader = candidates.front();
    const bool last_round = count == std::min(images_.size(), images_to_overturn);
    const bool confirming = count >= images_to_confirm;
    // A few images may drop a rival, but not the favourite.
    std::erase_if(candidates, [&](const Preprocess& candidate) {
      return (confirming || last_round || candidate != favourite) && clearly_beats(leader, candidate, count);
    });
    if (candidates.size() == 1 || last_round ||
        (confirming && leader == favourite && total(leader, count) >= enough_evidence))
      break;
  }
  const auto standing = std::ranges::find(candidates, favourite);
  if (standing != candidates.end()) std::rotate(candidates.begin(), standing, standing + 1);
  return {candidates.front(), candidates.size() > 1 ? std::optional(candidates[1]) : std::nullopt};
}

}  // namespace detquant

#pragma once

#include <deque>

#include "detector/postprocess/predictor.hpp"
#include "detector/trial/view.hpp"

namespace detquant {

/// A candidate with a fair score, before NMS.
struct Proposal {
  Box box;  ///< In the pixels of the model's input, and not clipped.
  float score = 0;
  int label = 0;
  float purity = 1;  ///< Its class's share of the scores that come near its own.
  std::int64_t row = 0;
};

/// Best first.
using Proposals = std::vector<Proposal>;

/// Runs the normalised float graph, and decodes its results with any number of heads.
class Proposer {
 public:
  explicit Proposer(const DetectorModel& detector) : detector_(detector) {}

  /// Returns the number by which the head is then known.
  std::size_t add(Head head);
  const Head& head(std::size_t reading) const { return readings_[reading].head; }
  /// The order of its rows, if the head has a grid.
  const Grid* grid(std::size_t reading) const;

  /// For each of the readings, what it finds in this view of an input, put back where it lies in that input.
  std::vector<Proposals> propose(const NumberedImage& input, const View& view, const Preprocess& preprocess,
                                 const std::vector<std::size_t>& readings) const;

 private:
  struct HeadRunner {
    Head head;
    Postprocessor postprocessor;
  };

  const DetectorModel& detector_;
  std::deque<HeadRunner> readings_;
  NameSet shown_;
  std::optional<Session> model_;
};

}  // namespace detquant

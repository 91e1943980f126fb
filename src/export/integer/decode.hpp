#pragma once

#include "detector/description/recorded_decode.hpp"
#include "export/integer/boxes.hpp"

namespace detquant {

/// A model's own decode, written anew so that a coordinate is rounded coarsely only once, as it leaves.
class IntegerDecode {
 public:
  /// Fails unless the model's decode is YOLOv5's, or one of distances to the box's sides, as YOLOv8's is.
  /// Key points and masks would not survive that one scale, so they leave undecoded, as `further` outputs.
  IntegerDecode(DetectorModel detector, const std::vector<End>& ends);

  /// Returns a tensor for each of the model's outputs, still to be rounded to `unit_qparams`.
  Names add(const IntegerBuilder& qdq, const std::map<std::string, QParams>& end_qparams) const;

  const std::vector<End>& outputs() const { return outputs_; }
  const std::vector<End>& further() const { return further_; }
  /// What reads those outputs.
  const RecordedDecode& record() const { return record_; }

 private:
  struct Level {
    End boxes;
    End scores;
    Grid::Pair cell;                  ///< As a share of the input.
    std::vector<Grid::Pair> anchors;  ///< Likewise. None if the boxes are distances.
  };

  void part_extras(DetectorModel& detector, const std::vector<End>& ends);
  void find_levels(const DetectorModel& detector, const std::vector<End>& ends);
  void measure_anchors(const DetectorModel& detector, const std::vector<End>& ends);
  void write_record(const DetectorModel& detector);
  bool matches(const DetectorModel& detector, const std::vector<End>& ends) const;

  std::vector<Level> levels_;
  std::vector<End> outputs_;
  std::vector<End> further_;
  bool corners_ = false;
  bool transposed_ = false;  ///< The output has a column for each candidate.
  RecordedDecode record_;
};

}  // namespace detquant

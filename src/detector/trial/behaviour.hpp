#pragma once

#include <map>

#include "detector/trial/proposals.hpp"

namespace detquant {

/// How far a reading of a model behaves like a detector: its boxes move with the picture, and neighbouring cells agree
/// on one object. Each proposal counts with a power of its score, so that a crowd of doubtful ones does not
/// outweigh a sure one.
struct Behaviour {
  double objects = 0;    ///< About how many objects were seen, each counted with its score.
  double weight = 0;     ///< The total weight of the proposals.
  double found = 0;      ///< The weight of those with a counterpart in the other views.
  double overlap = 0;    ///< The same, times the IoU with that counterpart.
  double shrunk = 0;     ///< The weight of those with a counterpart in the smaller view.
  double shrinking = 0;  ///< The same, times how far they shrank there: 1 along with the picture, 0 not at all.
  double purity = 0;     ///< The weighted sum of `Proposal::purity`.
  double merit = 0;      ///< Combines overlap, purity and the agreement of neighbouring cells, to rank readings.
  /// By class: the products of the scores of the objects that come again with the same box. It ranks preprocessings,
  /// which confidence alone cannot, since input that is far too large drives scores to 1.
  std::map<int, double> recurrence;

  Behaviour& operator+=(const Behaviour& other);

  double found_share() const { return weight > 0 ? found / weight : 0; }
  double mean_overlap() const { return found > 0 ? overlap / found : 0; }
  double mean_shrinking() const { return shrunk > 0 ? shrinking / shrunk : 1; }
  double total_recurrence() const;

  /// Both are false if the images show too little to decide.
  bool passes() const;
  bool fails() const;
};

/// Whether the two are of one class and have their centres close, whatever their sizes.
bool share_centre(const Proposal& one, const Proposal& other);

/// The best proposal for each object.
Proposals objects_among(const Proposals& proposals);

/// From the proposals for an input, for its `smaller_view` and for its `mirrored_view`.
Behaviour behaviour_of(const Proposals& own, const Proposals& smaller, const Proposals& mirror, const Head& head,
                       Size input);

}  // namespace detquant

#pragma once

#include <string>
#include <vector>

#include "detector/description/description.hpp"
#include "detector/postprocess/grid.hpp"

// The anchors and priors that well-known models were trained with. No graph holds them, so a trial chooses.
namespace detquant {

/// The YOLO anchor sets that fit the grid, likeliest first. If none does, a plain set for a fit to start from.
std::vector<Anchors> published_anchors(const Grid& grid, Size input);

struct PublishedPriors {
  std::string title;
  HeadDescription head;  ///< The priors, and how offsets from them are read.
};

/// The same for SSD and its kin. There is always at least one.
std::vector<PublishedPriors> published_priors(const Grid& grid, Size input);

}  // namespace detquant

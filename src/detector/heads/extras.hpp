#pragma once

#include "detector/heads/rows.hpp"

namespace detquant {

/// Gives the head the masks or the decoded key points that the columns from `begin` to `end` hold, if they hold any.
Head with_extras(Head head, const Tail& tail, const Rows& rows, std::int64_t begin, std::int64_t end);

/// Gives it a face's five landmarks, if an output for each level has them as offsets in cells from the cell's corner.
Head with_landmarks(Head head, const std::vector<Rows>& all, const Stack& boxes, const Grid& grid);

}  // namespace detquant

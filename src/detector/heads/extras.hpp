#pragma once

#include "detector/heads/box_layout.hpp"

namespace detquant {

/// Gives the head the masks or the decoded key points that the columns from `begin` to `end` hold, if they hold any.
Head with_extras(Head head, const Tail& tail, const Rows& rows, std::int64_t begin, std::int64_t end);

/// Gives it turned boxes: the first four columns, with the angle in the last.
Head with_angles(Head head, const Tail& tail, const Rows& rows, BoxLayout layout);

/// Gives it a face's five landmarks, if an output for each level has them as offsets in cells from the cell's corner.
Head with_landmarks(Head head, const std::vector<Rows>& all, const Stack& boxes, const Grid& grid);

/// Gives it the masks, or YOLOv8's undecoded key points, that `read` takes from the model: `width` numbers a cell.
Head with_raw_extras(Head head, const Tail& tail, const Grid& grid, std::int64_t width,
                     const std::function<std::string(Decoder&)>& read);

/// The outputs that `export` gives such things, by their names. Empty unless its boxes are there too.
DecodedExtras exported_extras(const Tail& tail);
Head with_exported_extras(Head head, const Tail& tail, const DecodedExtras& outputs);

}  // namespace detquant

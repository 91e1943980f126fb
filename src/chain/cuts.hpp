#pragma once

#include "chain/chain.hpp"
#include "chain/cuttable.hpp"
#include "detquant/inspect.hpp"

namespace detquant {

/// The part after `from` and before `to`. Where one is empty, the model's own inputs or outputs stand for it.
/// Fails with the tensors that are missing if the part needs more than `from`.
Graph cut_between(Cuttable model, const Names& from, const Names& to, Warnings& warnings);

/// Every part. Tensors that lie side by side make one cut, and branches with inputs of their own become a part each.
Chain cut_at(Cuttable model, const Names& tensors);

/// For each tenth of the work, the cut that the fewest tensors and elements cross.
std::vector<Cut> narrow_places(const Cuttable& model, const Shapes& shapes);

}  // namespace detquant

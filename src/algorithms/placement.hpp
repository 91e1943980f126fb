#pragma once

#include "quant/qmodel.hpp"

namespace detquant {

Placement place(const FusedGraph& source, const Precisions& precisions, const QuantRules& rules);

/// Gives 16 bits to the layers that are to have them, and to the ops between those.
void choose_types(const FusedGraph& source, const Precisions& precisions, const QuantRules& rules,
                  Placement& placement);

}  // namespace detquant

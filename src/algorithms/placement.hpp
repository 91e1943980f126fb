#pragma once

#include "quant/qmodel.hpp"

namespace detquant {

Placement place(const FusedGraph& source, const Precisions& precisions, const QuantRules& rules);

}  // namespace detquant

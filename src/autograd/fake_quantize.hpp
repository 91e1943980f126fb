#pragma once

#include "autograd/rules.hpp"

namespace detquant {

// A FakeQuantize node rounds floats to what uint8 can hold. Its inputs are the values, a list of scales and a list of
// zero points as floats: one of each, or one for each index along its `axis`. No runtime knows it.

/// For values that never leave the range, such as a sigmoid's. Its gradient takes no time.
inline const Attributes never_clips{{"clips", std::int64_t{0}}};

/// The usual rules, and the straight-through gradients of LSQ (Esser and others, 2020) for this node.
const Rules& rules_with_fake_quantize();

/// Writes each such node as a Q and a DQ.
void spell_fake_quantize(Graph& graph);

}  // namespace detquant

#pragma once

#include "core/workers.hpp"
#include "execute/samples.hpp"
#include "quantize/body.hpp"
#include "targets/target.hpp"

namespace detquant {

/// In a graph whose steps are all integer, puts the body's other nodes, such as attention, between DQ and Q too.
/// Fails on an operator that has no integer form.
void round_the_rest(Graph& graph, const Body& body, const Samples& samples, const TargetRules& target,
                    const Workers& workers);

}  // namespace detquant

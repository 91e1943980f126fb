#pragma once

#include "diagnose/layers/guided_run.hpp"

namespace detquant {

/// Finds the source's tensor that each of the converted model's stands for, without looking at names.
///
/// It runs the converted model a node at a time, on the source's tensors wherever they have been found, so no fault
/// hides the layers after it. A result is matched by its values, else by its twin: the same operator in the same place.
/// `trace` has all the source's values for the image in `inputs`; `outputs` pairs the graphs' outputs, where known.
/// `unguided` has the converted model's own values, or none if it is damaged. Gains are fitted to those where it can
/// be done, since in a guided run each layer would add to the error in the gains before it.
Counterparts align(const Graph& source, const Tensors& trace, const Graph& converted, const Tensors& inputs,
                   const std::map<std::string, std::string>& outputs, const Tensors& unguided);

}  // namespace detquant

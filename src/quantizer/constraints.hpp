#pragma once

#include <filesystem>

#include "quant/qmodel.hpp"

namespace detquant {

/// Fixes the choices that are made before any search: the target's own, overruled by a plan's, overruled by
/// `keep_float`. Fails on a name or pattern that matches nothing.
QModel constrained(QModel model, const Graph& before_passes, const std::filesystem::path& plan,
                   const Names& keep_float);

}  // namespace detquant

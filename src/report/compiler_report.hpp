#pragma once

#include "detquant/compilers.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace detquant {

/// What the vendor's compiler said, for whichever of the two there is.
void add_compiler_verdict(Page& page, const std::optional<TensorRtBuild>& tensorrt, const std::optional<QnnCheck>& qnn);

/// Which GPUs an engine is for, and the commands that build one.
void add_build(Page& page, const TensorRtBuild& build);

Json json_of(const TensorRtBuild& build);
Json json_of(const QnnCheck& check);

}  // namespace detquant

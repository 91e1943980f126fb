#pragma once

#include <memory>

#include "targets/compiler.hpp"

namespace detquant {

std::shared_ptr<const Compiler> tensorrt_compiler(TensorRtVersion version);

}  // namespace detquant

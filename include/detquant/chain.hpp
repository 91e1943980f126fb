#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "detquant/port.hpp"

namespace detquant {

/// One model of a chain: see docs/chains.md.
struct ChainPart {
  std::string name;
  std::filesystem::path file;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

}  // namespace detquant

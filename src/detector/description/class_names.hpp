#pragma once

#include "detector/description/description.hpp"
#include "detquant/description.hpp"

namespace detquant {

/// Names the head's classes from the options, else the description, else the metadata, else by their number.
void name_classes(HeadSummary& head, const DescriptionOptions& options, const Description& described,
                  const Description& stored, const std::string& model);

}  // namespace detquant

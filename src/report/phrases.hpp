#pragma once

#include <optional>
#include <string>

#include "detquant/chain.hpp"
#include "detquant/head.hpp"
#include "detquant/port.hpp"
#include "detquant/preprocess.hpp"
#include "report/page.hpp"

namespace detquant {

/// "YOLOv5 head, 80 classes"
std::string describe_head(const std::optional<HeadSummary>& head);

/// The first few names, and where they came from.
std::string describe_names(const HeadSummary& head);

void add_ports(Page& page, const std::vector<Port>& inputs, const std::vector<Port>& outputs);
void add_sparse_head(Page& page);
void add_parts(Page& page, const std::vector<ChainPart>& parts);

/// The preprocessing, with where it came from in brackets.
std::string describe_choice(const PreprocessChoice& choice);

}  // namespace detquant

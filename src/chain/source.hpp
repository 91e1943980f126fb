#pragma once

#include "chain/chain.hpp"
#include "core/job.hpp"
#include "detquant/options.hpp"
#include "formats/model_file.hpp"

namespace detquant {

inline bool is_chain(const ModelSource& source) { return !source.bytes && names_chain(source.path); }

/// What a user gave as a MODEL: a model's graph, or a chain's parts merged into one.
Graph read_source(const ModelSource& source, const DarknetOptions& darknet, Warnings& warnings);

/// These files and all that it is read from: what no output may replace.
std::vector<std::filesystem::path> source_files(const ModelSource& source,
                                                std::vector<std::filesystem::path> others = {});

/// A verb's work on this model. A model that detquant made counts as the one that it was made from, so that the steps
/// of a pipeline can be run again.
Job job_on(const ModelSource& source, std::string_view verb, std::vector<std::filesystem::path> other_inputs,
           const RunOptions& run);

}  // namespace detquant

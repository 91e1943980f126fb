#pragma once

#include <filesystem>
#include <vector>

#include "detquant/options.hpp"

// Checks of the options that several verbs share.
namespace detquant {

void check_detection_options(const DetectionOptions& detection);

/// Fails if the output, unless it is empty, is one of the inputs or cannot be written.
void check_output(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace detquant

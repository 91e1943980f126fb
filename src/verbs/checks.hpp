#pragma once

#include <filesystem>
#include <vector>

#include "detquant/options.hpp"
#include "detquant/sources.hpp"

// Checks of the options that several verbs share.
namespace detquant {

void check_detection_options(const DetectionOptions& detection);

/// Fails if the output, unless it is empty, is or lies behind one of the inputs, is an image, or cannot be written.
void check_output(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

/// These files, and the lists, data.yaml files and folders that name images.
std::vector<std::filesystem::path> with_image_sources(std::vector<std::filesystem::path> inputs,
                                                      const std::vector<ImageSource>& sources);

}  // namespace detquant

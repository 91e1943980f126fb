#pragma once

#include <filesystem>
#include <vector>

#include "detquant/description.hpp"
#include "detquant/options.hpp"
#include "detquant/sources.hpp"

// Checks of the options that several verbs share.
namespace detquant {

void check_detection_options(const DetectionOptions& detection);

/// Fails if the output, unless it is empty, is or lies behind one of the inputs, is an image, or cannot be written.
void check_output(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

/// These files, and those that a description's options name or that hold or list the images.
std::vector<std::filesystem::path> files_read(const DescriptionOptions& description,
                                              const std::vector<ImageSource>& images = {},
                                              std::vector<std::filesystem::path> others = {});

}  // namespace detquant

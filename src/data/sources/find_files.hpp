#pragma once

#include <filesystem>
#include <vector>

#include "data/sources/image_set.hpp"

namespace detquant {

/// The images and videos that the paths among the sources stand for, in order of name and with no file twice.
std::vector<std::filesystem::path> find_files(const std::vector<ImageSource>& sources, Split split);

/// For pairing by order: a list keeps its order and its repeats, and a folder or a glob is in `counting_order`.
std::vector<std::filesystem::path> files_in_order(const std::filesystem::path& source);

/// By name, but with each run of digits as a number, so that 9 comes before 10.
void sort_in_counting_order(std::vector<std::filesystem::path>& files);

/// The same for each way to write a file's folder. Its own name is not resolved: links may have different labels.
std::filesystem::path identity_of_file(const std::filesystem::path& file);

}  // namespace detquant

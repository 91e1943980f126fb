#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace detquant::cli {

/// The numbers in a text that separates them by commas, spaces or brackets, or nothing if it holds anything else.
std::optional<std::vector<float>> parse_numbers(std::string text);

/// Joins the numbers after --mean or --std into one argument. CLI11 would count arguments instead of reading them,
/// and take the model in `--mean 0 model.onnx photos` for a second value.
std::vector<std::string> join_channel_values(std::span<char* const> arguments);

}  // namespace detquant::cli

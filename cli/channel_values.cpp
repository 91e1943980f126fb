#include "channel_values.hpp"

#include <algorithm>
#include <sstream>

namespace detquant::cli {
namespace {

bool ends_in_open_list(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) return false;
  const std::string& flag = arguments[arguments.size() - 2];
  const auto values = parse_numbers(arguments.back().substr(arguments.back().find('=') + 1));
  return (flag == "--mean" || flag == "--std") && values && values->size() < 3;
}

}  // namespace

std::optional<std::vector<float>> parse_numbers(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == '[' || letter == ']'; }, ' ');
  std::istringstream stream(text);
  std::vector<float> numbers;
  while (!(stream >> std::ws).eof()) {
    if (!(stream >> numbers.emplace_back())) return std::nullopt;
  }
  return numbers;
}

std::vector<std::string> join_channel_values(std::span<char* const> arguments) {
  std::vector<std::string> joined;
  for (const char* argument : arguments) {
    if (ends_in_open_list(joined) && parse_numbers(argument)) {
      joined.back().append(",").append(argument);
    } else {
      joined.emplace_back(argument);
    }
  }
  return joined;
}

}  // namespace detquant::cli

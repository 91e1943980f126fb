#include "core/shell.hpp"

#include <algorithm>
#include <cctype>

namespace detquant {

std::string shell_word(const std::string& text) {
  const auto harmless = [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("_-./").find(letter) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, harmless)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return word + "'";
}

}  // namespace detquant

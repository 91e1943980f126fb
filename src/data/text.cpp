#include "data/text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/files.hpp"

namespace detquant {

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t") + 1 - first));
}

std::vector<Line> read_lines(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  if (text.find('\0') != std::string::npos) fail("{}: it is not UTF-8 text", path.string());
  std::vector<Line> lines;
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    if (std::string content = trimmed(line); !content.empty()) lines.push_back({number, std::move(content)});
  }
  return lines;
}

std::optional<double> parse_number(std::string_view text) {
  // Not from_chars, which Apple's library lacks for doubles before macOS 26.
  std::istringstream digits{std::string(text)};
  digits.imbue(std::locale::classic());
  double number = 0;
  if (!(digits >> std::noskipws >> number) || !digits.eof() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::string unquoted(const std::string& text) {
  return text.size() > 2 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2) : text;
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::filesystem::path portable_path(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return std::filesystem::path(text).lexically_normal();
}

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t few = 3;  // Enough examples, in a message that stays short.
  if (names.size() <= few) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + few, ", "), names.size() - few);
}

}  // namespace detquant

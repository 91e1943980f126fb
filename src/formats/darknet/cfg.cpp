#include "formats/darknet/cfg.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "core/spaces.hpp"

namespace detquant {
namespace {

/// Keeps a message on one line, whatever the file holds.
constexpr std::size_t longest_quote = 40;

/// Darknet ignores spaces anywhere.
std::string bare_line(std::string line) {
  line.resize(std::min(line.size(), line.find_first_of("#;")));
  line = without_no_break_spaces(line);
  std::erase_if(line, [](unsigned char letter) { return std::isspace(letter); });
  std::ranges::transform(line, line.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return line;
}

}  // namespace

std::string CfgSection::word(const std::string& key, const std::string& fallback) const {
  return has(key) ? entries.at(key).value : fallback;
}

std::vector<float> CfgSection::numbers(const std::string& key) const {
  std::vector<float> values;
  std::istringstream list(word(key, ""));
  for (std::string item; std::getline(list, item, ',');) {
    std::istringstream digits(item);
    digits.imbue(std::locale::classic());
    if (!(digits >> values.emplace_back()) || !digits.eof())
      refuse(key, fmt::format("`{}` takes numbers, not '{}'", key, item.substr(0, longest_quote)));
  }
  return values;
}

std::vector<std::int64_t> CfgSection::integers(const std::string& key, std::int64_t least, std::int64_t most) const {
  std::vector<std::int64_t> values;
  for (const float value : numbers(key)) {
    if (value != std::round(value) || value < static_cast<float>(least) || value > static_cast<float>(most))
      refuse(key, fmt::format("`{}` takes whole numbers from {} to {}, not {}", key, least, most, value));
    values.push_back(static_cast<std::int64_t>(value));
  }
  return values;
}

float CfgSection::number(const std::string& key, float fallback) const {
  const std::vector<float> values = numbers(key);
  if (values.size() > 1) refuse(key, fmt::format("`{}` takes one number, not {}", key, values.size()));
  return values.empty() ? fallback : values.front();
}

std::int64_t CfgSection::integer(const std::string& key, std::optional<std::int64_t> fallback, std::int64_t least,
                                 std::int64_t most) const {
  const std::vector<std::int64_t> values = integers(key, least, most);
  if (values.empty() && fallback) return *fallback;
  if (values.size() != 1) refuse(key, fmt::format("it needs `{}`, with one number", key));
  return values.front();
}

void CfgSection::refuse(const std::string& key, const std::string& cause) const {
  fail("{}, line {}, [{}]: {}", file, line_of(key), name.substr(0, longest_quote), cause);
}

std::vector<CfgSection> read_cfg(const std::filesystem::path& path) {
  const std::string file = path.string();
  const std::string text = read_settings(path);
  if (text.find('\0') != std::string::npos) fail("{}: this is not UTF-8 text, as a Darknet cfg file is", file);
  std::vector<CfgSection> sections;
  std::istringstream lines(text);
  int number = 0;
  for (std::string typed; std::getline(lines, typed);) {
    ++number;
    const std::string line = bare_line(typed);
    if (line.empty()) continue;
    if (sections.empty() && line != "[net]" && line != "[network]")
      fail("{}, line {}: this is not a Darknet cfg file, which starts with [net]", file, number);
    if (line.starts_with('[') && line.ends_with(']')) {
      sections.push_back({file, line.substr(1, line.size() - 2), number});
    } else if (const std::size_t equals = line.find('='); equals != std::string::npos) {
      // Of a key that is given twice, Darknet takes the first.
      sections.back().entries.try_emplace(line.substr(0, equals), CfgSection::Entry{line.substr(equals + 1), number});
    } else {
      fail("{}, line {}: expected [section] or key=value, not '{}'", file, number, line.substr(0, longest_quote));
    }
  }
  if (sections.empty()) fail("{}: the file is empty", file);
  return sections;
}

}  // namespace detquant

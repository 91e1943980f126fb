#include "report/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace detquant {
namespace {

constexpr std::size_t label_width = 10;  ///< The longest labels, such as "Difference".
constexpr std::size_t wrap_width = 100;  ///< With the label, a line stays within 120 columns.

/// The terminal cells that fmt takes the text to fill, read off the padding that it adds.
std::size_t width_of(const std::string& text) {
  const std::size_t ample = 2 * text.size();
  return ample - (fmt::formatted_size("{:{}}", text, ample) - text.size());
}

}  // namespace

std::string printable(std::string_view text) {
  // fmt writes a string literal; its quotes, and its escapes of quotes and backslashes, are not wanted.
  const std::string literal = fmt::format("{:?}", text);
  std::string result;
  for (std::size_t at = 1; at + 1 < literal.size(); ++at) {
    if (literal[at] == '\\' && (literal[at + 1] == '\\' || literal[at + 1] == '"')) ++at;
    result += literal[at];
  }
  return result;
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

void Page::line(std::string_view label, std::string_view text) {
  text_ += fmt::format("{:{}} {}\n", label, label_width, printable(text));
}

void Page::paragraph(std::string_view label, std::string_view text) {
  while (text.size() > wrap_width) {
    const std::size_t gap = std::min(text.rfind(' ', wrap_width), text.find(' ', wrap_width));
    if (gap == std::string_view::npos) break;
    line(std::exchange(label, ""), text.substr(0, gap));
    text.remove_prefix(gap + 1);
  }
  line(label, text);
}

void Page::table(std::string_view label, std::vector<Row> rows) {
  if (rows.empty()) return;
  std::vector<std::size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  for (const Row& row : rows) {
    std::string text = fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t column = 1; column < widths.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    line(std::exchange(label, ""), text);
  }
}

void Page::list(std::string_view label, const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    if (!text.empty() && text.size() + item.size() > wrap_width)
      line(std::exchange(label, ""), std::exchange(text, "") + ",");
    text += text.empty() ? item : ", " + item;
  }
  if (!text.empty()) line(label, text);
}

void Page::string_list(std::string_view label, const std::vector<std::string>& items) {
  std::vector<std::string> literals;
  for (const std::string& item : items) literals.push_back(fmt::format("{:?}", item));
  if (literals.empty()) return;
  literals.front().insert(0, "[");
  literals.back() += ']';
  list(label, literals);
}

void Page::warnings(const std::vector<std::string>& sentences) {
  for (const std::string& sentence : sentences) line("Warning", sentence);
}

}  // namespace detquant

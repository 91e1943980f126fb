#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace detquant {

/// The text with control characters and invalid UTF-8 written as escapes, since names come from other people's files.
std::string printable(std::string_view text);

/// "1 image", "2 images"
std::string counted(std::size_t count, std::string_view one, std::string_view many = "");

/// A summary for the terminal: labels down the left, and their text beside them. All that goes in is made printable.
class Page {
 public:
  using Row = std::vector<std::string>;

  /// An empty label continues the entry above.
  void line(std::string_view label, std::string_view text);
  /// The same, wrapped at spaces.
  void paragraph(std::string_view label, std::string_view text);

  /// Rows of equal length in columns: the first flush left, the others flush right.
  void table(std::string_view label, std::vector<Row> rows);
  /// Items with commas between, wrapped.
  void list(std::string_view label, const std::vector<std::string>& items);
  /// The same as a list of string literals, to paste into Python or JSON.
  void string_list(std::string_view label, const std::vector<std::string>& items);
  void warnings(const std::vector<std::string>& sentences);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace detquant

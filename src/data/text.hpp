#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.hpp"

namespace detquant {

struct Line {
  int number = 0;  ///< From 1.
  std::string text;
};

/// Without the spaces and tabs at either end.
std::string trimmed(std::string_view text);

/// The lines that are not blank, trimmed, whatever system ended them. Fails if the file is not text.
std::vector<Line> read_lines(const std::filesystem::path& path);

/// Nothing unless all of the text is one finite number.
std::optional<double> parse_number(std::string_view text);

/// Without the double quotes that Windows and spreadsheets put around a path.
std::string unquoted(const std::string& text);

/// Changes ASCII letters only.
std::string lower_case(std::string text);

/// A path that may have been written on Windows.
std::filesystem::path portable_path(std::string text);

/// Runs `read`. If it fails, the message gets `place`, such as a file and a line, in front.
auto with_error_place(const std::string& place, const auto& read) try { return read(); } catch (const Error& error) {
  fail("{}: {}", place, error.what());
}

/// "a, b, c and 4 more"
std::string first_few(const std::vector<std::string>& names);

}  // namespace detquant

#pragma once

#include <string>
#include <string_view>

#include "detquant/options.hpp"
#include "detquant/report.hpp"

namespace detquant::cli {

struct OutputStyle {
  bool json = false;
  bool quiet = false;
};

/// All that the command prints: a result on standard output, and everything else on standard error.
class Console {
 public:
  OutputStyle style;

  void show(const Progress& progress);

  /// Prints one line on standard error, whatever the style.
  void alert(std::string_view kind, std::string message);

  template <typename Result>
  void print(const Result& result) {
    if constexpr (requires { result.output; }) has_written_files_ = !result.output.empty();
    if constexpr (requires { result.saved; }) has_written_files_ = !result.saved.empty();
    if constexpr (requires { result.report; }) has_written_files_ = !result.report.empty();
    if constexpr (requires { result.saved_inputs; }) has_written_files_ = has_written_files_ || result.saved_inputs;
    if (!style.json && !style.quiet) return write(to_text(result));
    if (style.json) write(to_json(result));

    // The summary would have carried these.
    if constexpr (requires { result.warnings; }) {
      for (const auto& warning : result.warnings) alert("warning", warning);
    }
    if constexpr (requires { result.passed; }) {
      if (!result.passed) alert("check failed", result.verdict);
    }
  }

  void write(std::string_view text);

  /// If the summary then cannot be printed, the exit status must not say that nothing was written.
  bool has_written_files() const { return has_written_files_; }

 private:
  void erase_bar();

  std::size_t parts_noted_ = 0;
  std::string stage_;
  bool bar_drawn_ = false;
  bool has_written_files_ = false;
};

}  // namespace detquant::cli

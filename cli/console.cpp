#include "console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <iostream>
#include <system_error>

namespace detquant::cli {
namespace {

constexpr std::string_view erase_line = "\r\033[K";
constexpr std::size_t bar_width = 20;
/// For a stage that has notes, where there is no terminal to redraw them on.
constexpr std::size_t notes_in_a_log = 10;

std::string bar(const Progress& progress) {
  if (progress.total == 0)
    return progress.done == 0 ? std::string(progress.stage) : fmt::format("{:<10} {}", progress.stage, progress.done);
  const std::string filled(bar_width * progress.done / progress.total, '=');
  return fmt::format("{:<10} [{:<{}}] {}/{}  {}", progress.stage, filled, bar_width, progress.done, progress.total,
                     progress.note);
}

}  // namespace

void Console::show(const Progress& progress) {
  if (style.quiet) return;
  if (isatty(STDERR_FILENO)) {
    std::cerr << fmt::format("{}{}", erase_line, bar(progress));
    bar_drawn_ = true;
  } else if (progress.stage != stage_) {
    stage_ = progress.stage;
    std::cerr << stage_ << "...\n";
    parts_noted_ = 0;
  } else if (!progress.note.empty() && notes_in_a_log * progress.done / progress.total > parts_noted_) {
    parts_noted_ = notes_in_a_log * progress.done / progress.total;
    std::cerr << fmt::format("{}: {}\n", stage_, progress.note);
  }
}

void Console::alert(std::string_view kind, std::string message) {
  erase_bar();
  std::ranges::replace(message, '\n', ' ');
  std::cerr << fmt::format("detquant: {}: {}\n", kind, message);
}

void Console::write(std::string_view text) {
  erase_bar();
  std::cout << text << (text.ends_with('\n') ? "" : "\n") << std::flush;
  if (!std::cout) throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

void Console::erase_bar() {
  if (bar_drawn_) std::cerr << erase_line;
  bar_drawn_ = false;
}

}  // namespace detquant::cli

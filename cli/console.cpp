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

std::string bar(const Progress& progress) {
  if (progress.total == 0) return std::string(progress.stage);
  const std::string filled(bar_width * progress.done / progress.total, '=');
  return fmt::format("{:<10} [{:<{}}] {}/{}", progress.stage, filled, bar_width, progress.done, progress.total);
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

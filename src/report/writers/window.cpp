#include "report/writers/window.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace detquant {
namespace {

/// A live source's frames are shown as they come, a video's at its own rate, and images for a second each.
Ffmpeg::Arguments playing(const PictureStream& pictures) {
#ifndef __APPLE__
  // ffplay would draw off screen, and say nothing.
  if (std::ranges::none_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"},
                           [](const char* name) { return std::getenv(name) != nullptr; }))
    fail("--show needs a screen, and $DISPLAY is not set. Without a desktop, set SDL_VIDEODRIVER=kmsdrm");
#endif
  const double rate = pictures.live() ? 1000 : pictures.frame_rate().value_or(1);
  Ffmpeg::Arguments arguments{"-window_title", "detquant",   "-probesize",        "32", "-noframedrop", "-f",
                              "ppm_pipe",      "-framerate", fmt::to_string(rate)};
  if (pictures.size() > 1) arguments.emplace_back("-autoexit");
  arguments.emplace_back("pipe:0");
  return arguments;
}

}  // namespace

Window::Window(const PictureStream& pictures) : player_(playing(pictures), "the window", Ffmpeg::Role::plays) {}

void Window::check() {
  is_closed_ = true;
  if (!player_.finish()) fail("--show cannot open a window: {}", player_.complaint());
}

bool Window::show(const Image& image) {
  if (is_closed_) return false;
  if (!player_.write(fmt::format("P6\n{} {}\n255\n", image.width, image.height)) ||
      !player_.write({reinterpret_cast<const char*>(image.rgb.data()), image.rgb.size()}))
    check();
  return !is_closed_;
}

void Window::wait(const std::function<void()>& meanwhile) {
  if (is_closed_) return;
  player_.end_input();
  while (!player_.has_ended(std::chrono::milliseconds(100))) meanwhile();
  check();
}

}  // namespace detquant

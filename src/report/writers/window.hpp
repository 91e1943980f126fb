#pragma once

#include <functional>

#include "data/sources/picture_stream.hpp"

namespace detquant {

/// Shows pictures on the screen, through ffplay.
class Window {
 public:
  explicit Window(const PictureStream& pictures);

  /// False once the user has closed it. Fails if it could not open.
  bool show(const Image& image);
  /// Until the last picture has been shown or, if it is the only one, until the user closes it.
  void wait(const std::function<void()>& meanwhile);

 private:
  void check();

  Ffmpeg player_;
  bool is_closed_ = false;
};

}  // namespace detquant

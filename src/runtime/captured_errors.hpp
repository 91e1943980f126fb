#pragma once

#include <functional>
#include <string>

namespace detquant {

/// Runs `work`, which must not throw, and returns the errors that TFLite logged meanwhile. It has no switch for
/// its logs, so standard error is held back for that time, and what others wrote to it is passed on afterwards.
std::string capture_tflite_errors(const std::function<void()>& work);

}  // namespace detquant

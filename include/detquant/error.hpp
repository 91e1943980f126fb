#pragma once

#include <stdexcept>

namespace detquant {

/// Bad usage or input. The message names the file and the cause, and nothing was written.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throw it from `on_progress` to end a live run, which then returns its result. Any other work is cancelled by it.
struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace detquant

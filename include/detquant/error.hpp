#pragma once

#include <stdexcept>

namespace detquant {

/// Bad usage or input. The message names the file and the cause, and nothing was written.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace detquant

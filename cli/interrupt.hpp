#pragma once

#include <array>
#include <csignal>

#include "detquant/options.hpp"

namespace detquant::cli {

/// While it lives, Ctrl-C or SIGTERM cancels the verb at its next step, so that the verb removes its unfinished files.
/// The signal then takes its course. A second one does so at once.
class DeferredInterrupt {
 public:
  explicit DeferredInterrupt(RunOptions& run);
  ~DeferredInterrupt();
  DeferredInterrupt(const DeferredInterrupt&) = delete;
  DeferredInterrupt& operator=(const DeferredInterrupt&) = delete;

 private:
  std::array<struct sigaction, 2> before_{};
};

}  // namespace detquant::cli

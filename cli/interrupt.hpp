#pragma once

#include <array>
#include <csignal>

#include "detquant/options.hpp"

namespace detquant::cli {

/// While it lives, Ctrl-C, SIGTERM, SIGHUP or SIGPIPE cancels the verb at its next step, so that the verb removes its
/// unfinished files. The signal then takes its course. A second Ctrl-C or SIGTERM does so at once.
class DeferredInterrupt {
 public:
  explicit DeferredInterrupt(RunOptions& run);
  ~DeferredInterrupt();
  DeferredInterrupt(const DeferredInterrupt&) = delete;
  DeferredInterrupt& operator=(const DeferredInterrupt&) = delete;

  /// The signal has done its work, and is not to end the program.
  static void dismiss();

 private:
  std::array<struct sigaction, 4> before_{};
};

}  // namespace detquant::cli

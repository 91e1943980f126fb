#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <limits>
#include <mutex>
#include <vector>

namespace detquant {

/// Lets numbered tasks pass each of several places in the order of their numbers, so that sums do not depend on which
/// thread comes first. Every task must pass every place, or give up.
class Turns {
 public:
  explicit Turns(std::size_t places) : next_(places) {}

  /// Waits for the earlier tasks to pass the place, and then acts. It does nothing if one of them has given up.
  void take(std::size_t place, std::size_t task, const std::function<void()>& act);
  void give_up(std::size_t task);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::size_t> next_;
  std::size_t first_given_up_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace detquant

#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "detquant/options.hpp"

namespace detquant {

/// Spreads independent tasks over threads, and tells the user how far they are.
class Workers {
 public:
  using Task = std::function<void(std::size_t)>;

  explicit Workers(RunOptions options = {});

  std::size_t threads() const { return threads_; }
  /// With no more threads than this, and at least one.
  Workers at_most(std::size_t threads) const;
  /// For work inside a longer stage: it calls `report` in place of each report of its own.
  Workers reporting_through(const std::function<void()>& report) const;

  /// Starts task(0) to task(count - 1) in order, and rethrows the failure with the lowest index.
  /// A call from inside a task stays on that task's thread.
  void for_each(std::size_t count, const Task& task) const;
  /// The same, reported as a stage of the work.
  void for_each(std::string_view stage, std::size_t count, const Task& task) const;

  void report(std::string_view stage, std::size_t done, std::size_t total, std::string_view note = {}) const;

 private:
  std::size_t threads_;
  std::function<void(const Progress&)> on_progress_;
};

}  // namespace detquant

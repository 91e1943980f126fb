#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>

#include "core/workers.hpp"

namespace detquant {

/// Calls `take` until it gives an empty batch, `work` on several batches at once, and `give` on each in the order in
/// which they were taken. A thread holds one batch at a time, which bounds the memory. `expected` caps the threads.
template <typename Take, typename Work, typename Give>
void run_pipeline(const Workers& workers, std::size_t expected, Take take, Work work, Give give) {
  std::mutex taking;
  std::mutex giving;
  std::condition_variable turn;
  std::size_t taken = 0;
  std::size_t given = 0;
  std::atomic<bool> failed = false;
  const auto pass_one = [&] {
    std::unique_lock lock(taking);
    auto batch = take();
    if (batch.empty()) return false;
    const std::size_t ticket = taken++;
    lock.unlock();
    auto outcome = work(batch);
    lock = std::unique_lock(giving);
    turn.wait(lock, [&] { return given == ticket || failed; });
    if (failed) return false;
    give(outcome);
    ++given;
    turn.notify_all();
    return true;
  };
  workers.for_each(std::min(workers.threads(), expected), [&](std::size_t /*thread*/) {
    try {
      while (!failed && pass_one()) {
      }
    } catch (...) {
      const std::scoped_lock lock(giving);
      failed = true;
      turn.notify_all();
      throw;
    }
  });
}

}  // namespace detquant

#include "core/workers.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/fail.hpp"

namespace detquant {

Workers::Workers(RunOptions options)
    : threads_(options.threads > 0 ? options.threads : std::max(1U, std::thread::hardware_concurrency())),
      on_progress_(std::move(options.on_progress)) {
  if (options.threads < 0) fail("--threads must be 0 or more, not {}", options.threads);
}

Workers Workers::at_most(std::size_t threads) const {
  Workers fewer = *this;
  fewer.threads_ = std::clamp<std::size_t>(threads, 1, threads_);
  return fewer;
}

Workers Workers::reporting_through(const std::function<void()>& report) const {
  Workers inner = *this;
  inner.on_progress_ = [report](const Progress&) { report(); };
  return inner;
}

void Workers::for_each(std::size_t count, const Task& task) const {
  thread_local bool inside_task = false;
  if (inside_task || count == 1) {
    for (std::size_t index = 0; index < count; ++index) task(index);
    return;
  }
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto work = [&] {
    inside_task = true;
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        task(index);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
    inside_task = false;
  };
  std::vector<std::thread> others;
  for (std::size_t started = 1; started < std::min(threads_, count); ++started) others.emplace_back(work);
  work();
  for (auto& thread : others) thread.join();
  for (const auto& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void Workers::for_each(std::string_view stage, std::size_t count, const Task& task) const {
  std::mutex mutex;
  std::size_t done = 0;
  report(stage, 0, count);
  for_each(count, [&](std::size_t index) {
    task(index);
    const std::scoped_lock lock(mutex);
    report(stage, ++done, count);
  });
}

void Workers::report(std::string_view stage, std::size_t done, std::size_t total, std::string_view note) const {
  if (on_progress_) on_progress_({stage, done, total, note});
}

}  // namespace detquant

#include "core/turns.hpp"

#include <algorithm>

namespace detquant {

void Turns::take(std::size_t place, std::size_t task, const std::function<void()>& act) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return next_[place] == task || first_given_up_ < task; });
  if (first_given_up_ < task) return;
  lock.unlock();
  act();
  lock.lock();
  ++next_[place];
  changed_.notify_all();
}

void Turns::give_up(std::size_t task) {
  const std::scoped_lock lock(mutex_);
  first_given_up_ = std::min(first_given_up_, task);
  changed_.notify_all();
}

}  // namespace detquant

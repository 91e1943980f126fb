#pragma once

#include <list>
#include <mutex>

namespace detquant {

/// Instances of a model for a runtime that runs each on one thread at a time. There are as many as ever ran at once.
template <typename Instance>
class Pool {
 public:
  /// Calls `work` with an idle instance, or else with a new one from `make`.
  template <typename Make, typename Work>
  auto use(const Make& make, const Work& work) const {
    std::list<Instance> taken;
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(make());
    taken.splice(taken.end(), idle_, idle_.begin());
    lock.unlock();
    auto result = work(taken.front());
    lock.lock();
    idle_.splice(idle_.end(), taken);
    return result;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::list<Instance> idle_;
};

}  // namespace detquant

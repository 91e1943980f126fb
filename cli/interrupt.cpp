#include "interrupt.hpp"

#include <atomic>

#include "detquant/error.hpp"

namespace detquant::cli {
namespace {

constexpr std::array signals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};

std::atomic<int> caught = 0;

}  // namespace

DeferredInterrupt::DeferredInterrupt(RunOptions& run) {
  run.on_progress = [show = run.on_progress](const Progress& progress) {
    if (caught != 0) throw Interrupted();
    show(progress);
  };
  struct sigaction deferring{};
  deferring.sa_handler = [](int signal) { caught = signal; };
  for (std::size_t index = 0; index < signals.size(); ++index) {
    // A second Ctrl-C ends the program at once. A closed terminal or pipe sends its signal again by itself.
    const bool may_insist = signals[index] == SIGINT || signals[index] == SIGTERM;
    deferring.sa_flags = SA_RESTART | (may_insist ? SA_RESETHAND : 0);
    sigaction(signals[index], nullptr, &before_[index]);
    // A shell starts background jobs with Ctrl-C ignored.
    if (before_[index].sa_handler != SIG_IGN) sigaction(signals[index], &deferring, nullptr);
  }
}

void DeferredInterrupt::dismiss() { caught = 0; }

DeferredInterrupt::~DeferredInterrupt() {
  for (std::size_t index = 0; index < signals.size(); ++index) sigaction(signals[index], &before_[index], nullptr);
  if (caught != 0) std::raise(caught);
}

}  // namespace detquant::cli

// The scales are learned first, and the weights are fitted to them layer by layer. Then the weights are trained as a
// whole. Both at once would undo the fit: when a scale moves, every weight that reads it is rounded anew.
#include "algorithms/finetune/finetune.hpp"

#include <array>
#include <chrono>
#include <cmath>
#include <numbers>

#include "algorithms/finetune/gradients.hpp"
#include "algorithms/finetune/history.hpp"
#include "algorithms/finetune/learner.hpp"
#include "core/stamp.hpp"
#include "formats/onnx/onnx.hpp"
#include "lower/lower.hpp"

namespace detquant {
namespace {

/// Fixed, so that the result does not depend on the number of threads.
constexpr std::size_t batch_size = 4;
/// The shares of the budget at which the held-out loss is measured.
constexpr std::array checks{0.25, 0.5, 0.625, 0.75, 0.85, 0.93, 1.0};
/// Those in which the scales are learned. They give most of the gain.
constexpr std::size_t scale_checks = 2;
/// Each is a copy of the weights, and is validated in the end.
constexpr std::size_t most_snapshots = 4;
/// With a step or a fit after it, a program that is killed loses under a minute.
constexpr double seconds_between_saves = 20;

Tensors deep_copy(const Tensors& tensors) {
  Tensors copies;
  for (const auto& [name, tensor] : tensors) copies[name] = Tensor(tensor.shape(), tensor.floats());
  return copies;
}

class Trainer {
 public:
  Trainer(const QModel& model, const DetectorModel& detector, const TrainingSetup& setup, const Context& context)
      : start_(model),
        setup_(setup),
        quiet_workers_(context.workers.reporting_through([this] { report(); })),
        workers_(context.workers),
        context_{context.methods, context.samples,   context.statistics, context.sensitivities,
                 context.learned, context.allowance, quiet_workers_,     context.warnings},
        teacher_(detector, model, setup.held_out, setup.engine, workers_),
        scales_(scale_learner(model, context_)) {}

  Finetuned run() && {
    const std::optional<History> earlier =
        setup_.progress_file.empty() ? std::nullopt : read_history(setup_.progress_file, fingerprint_);
    history_ = earlier.value_or(History{.best = {{{0, 1}}}, .curve = {{0, 1}}});
    seconds_before_ = saved_at_ = history_.seconds;
    try {
      if (history_.checks < scale_checks) {
        train(*scales_, history_.now.scales, 0, scale_checks);
        history_.now = history_.best.front();
      }
      if (history_.checks < checks.size()) train(weights(), history_.now.weights, scale_checks, checks.size());
    } catch (...) {
      // An interruption comes from a report of progress, between two steps.
      if (history_.steps > 0) save();
      throw;
    }
    save();

    Finetuned result{{.steps = history_.steps,
                      .seconds = history_.seconds,
                      .resumed_at = earlier ? earlier->steps : 0,
                      .curve = history_.curve}};
    for (const Snapshot& snapshot : history_.best) {
      if (snapshot.point.loss < 1) result.models.emplace_back(snapshot.point, model_of(snapshot));
    }
    return result;
  }

 private:
  std::uint32_t take_fingerprint() const {
    const std::string budget =
        fmt::format("{} {} {}", setup_.steps.value_or(0), setup_.seconds, setup_.images_checksum);
    return checksum(write_onnx(lower(start_).graph), checksum(budget));
  }

  double seconds() const {
    return seconds_before_ + std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  }

  double share_done() const {
    return setup_.steps ? static_cast<double>(history_.steps) / static_cast<double>(*setup_.steps)
                        : seconds() / setup_.seconds;
  }

  void report() const {
    const double done = std::min(1.0, share_done());
    std::string note = fmt::format("held-out loss {:.2f}", history_.curve.empty() ? 1 : history_.curve.back().loss);
    if (done > 0) {
      const long left = std::lround(seconds() * (1 - done) / done);
      note += fmt::format(", {}:{:02} left", left / 60, left % 60);
    }
    workers_.report("Training", static_cast<std::size_t>(100 * done), 100, note);
  }

  void save() {
    history_.seconds = saved_at_ = seconds();
    if (!setup_.progress_file.empty()) write_history(setup_.progress_file, fingerprint_, history_);
  }

  /// Made when it is first needed, since it starts from the best scales.
  Learner& weights() {
    if (!weights_) weights_ = weight_learner(model_of({.scales = history_.now.scales}), context_);
    return *weights_;
  }

  QModel model_of(const Snapshot& snapshot) {
    if (!snapshot.weights.empty()) return weights().apply(snapshot.weights);
    if (snapshot.scales.empty()) return start_;
    const std::string key = key_of(snapshot.scales);
    if (!fitted_.contains(key)) fitted_.emplace(key, scales_->apply(snapshot.scales));
    return fitted_.at(key);
  }

  static std::string key_of(const Tensors& scales) { return write_onnx({.constants = scales}); }

  void check() {
    Snapshot snapshot{.scales = deep_copy(history_.now.scales), .weights = deep_copy(history_.now.weights)};
    snapshot.point = {history_.steps, teacher_.held_out_loss(model_of(snapshot))};
    history_.curve.push_back(snapshot.point);
    std::vector<Snapshot>& best = history_.best;
    const auto is_worse = [&](const Snapshot& other) { return other.point.loss > snapshot.point.loss; };
    best.insert(std::ranges::find_if(best, is_worse), snapshot);
    best.resize(std::min(best.size(), most_snapshots));
  }

  /// From the check `first` up to the check `end`. `changes` are this learner's in the history.
  void train(Learner& learner, Tensors& changes, std::size_t first, std::size_t end) {
    if (!changes.empty()) {
      learner.changes = changes;
      learner.moments = history_.moments;
    }
    // Copies of a tensor share its values, so the history now follows the learner.
    changes = learner.changes;
    history_.moments = learner.moments;
    const GradientPass pass(learner.simulation, learner.wanted(), teacher_, setup_.samples.load(0), setup_.engine);
    const double from = first == 0 ? 0 : checks[first - 1];
    const double share = checks[end - 1] - from;
    for (; history_.checks < end; ++history_.checks) {
      while (share_done() < checks[history_.checks]) {
        report();
        const Tensors gradients =
            pass.run(learner.parameters(), setup_.samples, history_.steps * batch_size, batch_size, workers_);
        const double turn = std::numbers::pi * std::clamp((share_done() - from) / share, 0.0, 1.0);
        ++history_.steps;
        const double expected = std::max(1.0, share * static_cast<double>(history_.steps) / share_done());
        learner.learn(gradients, {++history_.phase_steps, expected, static_cast<float>(1 + std::cos(turn)) / 2});
        if (seconds() > saved_at_ + seconds_between_saves) save();
      }
      if (history_.steps > history_.curve.back().step) check();
    }
    history_.phase_steps = 0;
  }

  const QModel& start_;
  const TrainingSetup& setup_;
  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  const std::uint32_t fingerprint_ = take_fingerprint();
  Workers quiet_workers_;  ///< The fits report as part of the training.
  const Workers& workers_;
  Context context_;
  Teacher teacher_;
  std::unique_ptr<Learner> scales_;
  std::unique_ptr<Learner> weights_;
  std::map<std::string, QModel> fitted_;  ///< By their scales.
  History history_;
  double seconds_before_ = 0;
  double saved_at_ = 0;
};

}  // namespace

Finetuned finetune(const QModel& model, const DetectorModel& detector, const TrainingSetup& setup,
                   const Context& context) {
  return Trainer(model, detector, setup, context).run();
}

}  // namespace detquant

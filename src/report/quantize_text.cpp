#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "detquant/report.hpp"
#include "report/compiler_report.hpp"
#include "report/fp16_report.hpp"
#include "report/page.hpp"
#include "report/phrases.hpp"

namespace detquant {
namespace {

/// Under this, the gain is within the noise of a timing.
constexpr double least_speedup = 1.05;
constexpr std::size_t most_layers_shown = 5;  ///< The JSON has the rest.

std::string count_samples(const QuantizeResult& result, std::size_t count) {
  return counted(count, result.preprocess.source == "none" ? "sample" : "image");
}

std::string describe_speed(const QuantizeResult& result) {
  const std::string size = result.size_ratio >= 1.05 ? fmt::format("{:.1f}x smaller", result.size_ratio) : "no smaller";
  if (result.speedup <= 0) return size;
  if (result.speedup >= least_speedup) return fmt::format("{:.1f}x as fast on this CPU, {}", result.speedup, size);
  return fmt::format("no faster on this CPU ({:.2f}x the float model's speed), {}", result.speedup, size);
}

void add_validation(Page& page, const QuantizeResult& result) {
  page.line("Checked",
            fmt::format("on {} with {}: agreement {:.1f}{}", result.runtime, count_samples(result, result.check_images),
                        result.agreement, result.head ? "" : ", judged by the output tensors"));
  if (result.head) {
    page.line("",
              fmt::format("at conf {:g} the float model has {}: {} missed, {} extra", result.conf,
                          counted(result.changes.reference, "detection"), result.changes.missed, result.changes.extra));
  }
  if (result.keypoint_agreement) page.line("", fmt::format("key points: agreement {:.1f}", *result.keypoint_agreement));
  if (result.mask_agreement) page.line("", fmt::format("masks: agreement {:.1f}", *result.mask_agreement));
  if (result.varied_agreement)
    page.line("", fmt::format("on copies with other framing, contrast and colours: agreement {:.1f}",
                              *result.varied_agreement));
  if (result.bf16_agreement)
    page.line("",
              fmt::format("in bfloat16, the runtime's default on this CPU: agreement {:.1f}", *result.bf16_agreement));
  if (!result.halves) {
    page.line("", fmt::format("{} of {} layers run as integers ({:.0f}% of the multiply-adds){}",
                              result.integer_convolutions, result.convolutions, 100 * result.integer_share,
                              result.integer_confirmed ? "" : ", by the target's rules"));
  }
  if (result.int16_convolutions > 0) {
    page.line("", fmt::format("{} of those have 16-bit activations ({:.0f}% of the multiply-adds)",
                              result.int16_convolutions, 100 * result.int16_share));
  }
  if (result.float_layers && result.float_layers->layers > 0) add_float_layers(page, *result.float_layers);
  page.line("", describe_speed(result));
  add_compiler_verdict(page, result.tensorrt, result.qnn);
}

void add_decode(Page& page, const QuantizeResult& result) {
  if (result.decode == DecodeForm::cut) {
    page.line("Decode", "cut off and recorded in the metadata; `detquant inspect --code python` prints it");
  } else if (result.agreement_if_cut) {
    page.line(
        "Decode",
        fmt::format("kept as integers, with coordinates in 0..1. Cut off, it would leave an agreement of {:.1f}{}",
                    *result.agreement_if_cut,
                    result.loss_if_cut ? fmt::format(" and a loss of {:.2f}", *result.loss_if_cut) : ""));
  } else if (result.tail_nodes > 0) {
    const bool floats = result.decode == DecodeForm::floats;
    page.line("Decode", counted(result.tail_nodes, "node stays", "nodes stay") + (floats ? " float" : ", as integers"));
  }
  if (result.sparse_head) add_sparse_head(page);
  add_parts(page, result.parts);
  if (result.parts.empty()) add_ports(page, result.inputs, result.outputs);
}

void add_training(Page& page, const QuantizeResult& result, const TrainingSummary& training) {
  page.line("Trained",
            fmt::format("for {} on {}{}", counted(training.steps, "step"), count_samples(result, training.images),
                        training.resumed_at > 0 ? fmt::format(", going on from step {}", training.resumed_at) : ""));
  if (training.kept.step == 0)
    return page.line("", "that made it no better on the images kept for the check, so it was undone");
  page.line("", fmt::format("step {} was kept: it has {:.0f}% less error on the images kept for the check, where the "
                            "agreement was {:.1f}",
                            training.kept.step, 100 * (1 - training.kept.loss), training.agreement_before));
}

void add_fit(Page& page, const QuantizeResult& result) {
  add_decode(page, result);
  const std::string images = count_samples(result, result.calibration_images);
  if (result.kept_scales) page.line("Kept", "its own scales and weights; those that it lacked come from " + images);
  if (!result.kept_scales) page.line("Fitted", "on " + images);
  if (result.training) add_training(page, result, *result.training);
}

void add_loss(Page& page, const MeasuredLoss& loss) {
  const Interval& points = loss.points;
  page.line("Loss", fmt::format("{:.2f} points of mAP on {} (95% interval {:.2f} to {:.2f})", points.value,
                                counted(loss.images, "labelled image"), points.low, points.high));
  if (loss.search_images > 0) page.line("", "the search used " + counted(loss.search_images, "other"));
  if (loss.budget && loss.conclusive) {
    page.line("", fmt::format("{} the budget of {:g}", points.value <= *loss.budget ? "within" : "over", *loss.budget));
  } else if (loss.budget) {
    page.line("", fmt::format("too few images to tell whether it is within the budget of {:g}", *loss.budget));
  } else if (points.low <= 0 && points.high >= 0) {
    page.line("", "too few images to tell this from no loss");
  }
}

void add_failure(Page& page, const QuantizeResult& result) {
  page.line("FAILED", result.verdict);
  std::vector<Page::Row> rows;
  for (const auto& cost :
       std::span(result.worst_layers).first(std::min(most_layers_shown, result.worst_layers.size()))) {
    rows.push_back({"  " + cost.layer, fmt::format("{:.0f}%", 100 * cost.share)});
  }
  if (!rows.empty()) page.line("", "the worst layers, with their share of the predicted error:");
  page.table("", rows);
}

}  // namespace

std::string to_text(const QuantizeResult& result) {
  Page page;
  page.line("Detector", describe_head(result.head) + "; " + describe_choice(result.preprocess));
  if (result.halves) add_fp16(page, *result.halves, result.calibration_images);
  if (!result.halves) add_fit(page, result);
  add_validation(page, result);
  if (result.loss) add_loss(page, *result.loss);
  if (!result.output.empty()) page.line("Wrote", result.output.string());
  if (result.tensorrt) add_build(page, *result.tensorrt);
  page.warnings(result.warnings);
  // Last, where it cannot scroll away.
  if (!result.passed) add_failure(page, result);
  return page.text();
}

}  // namespace detquant

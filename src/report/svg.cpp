#include "report/svg.hpp"

#include <fmt/format.h>
#include <yaml-cpp/binary.h>
#include <algorithm>
#include <cmath>

#include "data/images/encode.hpp"
#include "data/images/prepare.hpp"
#include "report/eval_table.hpp"
#include "report/page.hpp"

namespace detquant {
namespace {

// The plotting area, within a view of 900 by 250.
constexpr double plot_left = 56;
constexpr double plot_width = 810;
constexpr double plot_top = 24;
constexpr double plot_bottom = 220;
constexpr int longest_shown_side = 640;       ///< Images are embedded, and shown at half the page width.
constexpr std::size_t most_boxes_shown = 40;  ///< More would hide the picture.

std::string chart(std::string_view title, const std::string& content) {
  return fmt::format(R"(<svg class="chart" viewBox="0 0 900 250" role="img" aria-label="{}">{}</svg>)", title, content);
}

std::string chart_label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, html_text(text));
}

std::string chart_bar(std::string_view kind, double x, double width, double top, std::string_view tip) {
  return fmt::format(
      R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.2f}" height="{:.1f}"><title>{}</title></rect>)", kind, x, top,
      width, plot_bottom - top, html_text(tip));
}

std::string level_line(double y, std::string_view text) {
  return fmt::format(R"(<path class="grid" d="M{} {:.1f}h{}"/>)", plot_left, y, plot_width) +
         chart_label(plot_left - 6, y + 4, "end", text);
}

std::string boxes_on(const ShownImage& image, const Detections& detections, const CompareResult& result) {
  const double unit = image.pixels.width / 480.0;
  std::string text;
  // The best are drawn last, and so on top.
  for (std::size_t index = std::min(most_boxes_shown, detections.size()); index-- > 0;) {
    const auto& [box, score, label, candidate, keypoints, mask, oriented] = detections[index];
    if (score < result.conf) continue;
    const std::vector<std::string>& names = result.head->names;
    const std::string name = label < std::ssize(names) && !names[label].empty() ? names[label] : std::to_string(label);
    text += fmt::format(
        R"svg(<g color="hsl({} 90% 62%)"><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/><text x="{:.1f}" y="{:.1f}">{} {:.2f}</text></g>)svg",
        (label * 137 + 100) % 360, box.left, box.top, std::max(0.0, box.right - box.left),
        std::max(0.0, box.bottom - box.top), box.left + 3 * unit, box.top + 13 * unit, html_text(name), score);
  }
  return fmt::format(R"(<g class="boxes" font-size="{:.1f}" stroke-width="{:.1f}">{}</g>)", 13 * unit, 2 * unit, text);
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text))
    result += std::string_view("&<>\"'").find(letter) == std::string_view::npos
                  ? std::string(1, letter)
                  : fmt::format("&#{};", static_cast<int>(letter));
  return result;
}

std::string layers_chart(const std::vector<LayerError>& layers, const std::vector<Finding>& findings) {
  // Errors from 0.01%, which is float noise, to 1000%.
  constexpr double lowest_power = -4;
  constexpr double highest_power = 1;
  const auto height_of = [&](double error) {
    return std::lerp(
        plot_bottom, plot_top,
        (std::clamp(std::log10(error), lowest_power, highest_power) - lowest_power) / (highest_power - lowest_power));
  };
  std::string content;
  for (int power = lowest_power; power <= highest_power; ++power)
    content += level_line(height_of(std::pow(10, power)), fmt::format("{:g}%", std::pow(10, power + 2)));
  const double width = plot_width / layers.size();
  std::string line;
  std::string marks;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const LayerError& layer = layers[index];
    const double x = plot_left + index * width;
    const double top = height_of(layer.own.value_or(layer.total));
    const std::string tip = fmt::format("{}: own {:.3g}%, total {:.3g}%", layer.source_tensor,
                                        100 * layer.own.value_or(0), 100 * layer.total);
    line += fmt::format("{:.1f},{:.1f} ", x + width / 2, height_of(layer.total));
    const auto finding = std::ranges::find(findings, layer.converted_tensor, &Finding::converted_tensor);
    if (finding != findings.end()) {
      marks += chart_bar("culprit", x, std::max(3.0, 0.8 * width), top, tip);
      if (finding - findings.begin() < 3)
        marks += chart_label(x + width / 2, top - 5, "middle", fmt::to_string(finding - findings.begin() + 1));
    } else if (layer.own > 0) {
      content += chart_bar("own", x, std::max(0.8, 0.8 * width), top, tip);
    }
  }
  content += fmt::format(R"(<polyline class="total" points="{}"/>)", line) + marks;
  return chart("Error along the layers", content + chart_label(plot_left, plot_bottom + 20, "start", "input") +
                                             chart_label(plot_left + plot_width, plot_bottom + 20, "end", "output"));
}

std::string training_chart(const TrainingSummary& training) {
  // A step that went far astray would flatten the others.
  constexpr double highest_loss = 1.25;
  const auto x_of = [&](std::size_t step) {
    return plot_left + plot_width * step / std::max<std::size_t>(1, training.steps);
  };
  const auto y_of = [&](double loss) { return std::lerp(plot_bottom, plot_top, std::fmin(loss / highest_loss, 1)); };
  std::string content;
  for (int quarter = 0; quarter <= 4 * highest_loss; ++quarter)
    content += level_line(y_of(quarter / 4.0), fmt::format("{}%", 25 * quarter));
  std::string line;
  std::string marks;
  for (const auto& [step, loss] : training.curve) {
    line += fmt::format("{:.1f},{:.1f} ", x_of(step), y_of(loss));
    const bool is_kept = step == training.kept.step;
    marks +=
        fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>step {}: {:.0f}%</title></circle>)",
                    is_kept ? "kept" : "own", x_of(step), y_of(loss), is_kept ? 7 : 4, step, 100 * loss);
  }
  content += fmt::format(R"(<polyline class="total" points="{}"/>)", line) + marks;
  return chart("Training", content + chart_label(plot_left, plot_bottom + 20, "start", "untrained") +
                               chart_label(plot_left + plot_width, plot_bottom + 20, "end",
                                           fmt::format("step {}", training.steps)));
}

std::string tradeoff_chart(const std::vector<ModelScore>& models) {
  const double first = accuracy_of(models.front());
  const auto reach_of = [&](const ModelScore& model) {
    return model.difference ? std::pair(first + model.difference->low, first + model.difference->high)
                            : std::pair(accuracy_of(model), accuracy_of(model));
  };
  // At least two points of height, so that noise does not look like a gap.
  double low = first - 1;
  double high = first + 1;
  double slowest = 0;
  for (const ModelScore& model : models) {
    low = std::min(low, reach_of(model).first);
    high = std::max(high, reach_of(model).second);
    slowest = std::max(slowest, 1.1 * *model.ms);
  }
  const double step = std::ceil((high - low) / 4);
  low = std::max(0.0, std::floor(low / step) * step);
  high = std::min(100.0, std::ceil(high / step) * step);
  const auto y_of = [&](double accuracy) { return std::lerp(plot_bottom, plot_top, (accuracy - low) / (high - low)); };
  std::string content;
  for (int line = 0; low + line * step <= high; ++line)
    content += level_line(y_of(low + line * step), fmt::format("{:g}", low + line * step));
  const double decade = std::pow(10, std::floor(std::log10(slowest / 2)));
  const double tick = decade * (slowest > 10 * decade ? 5 : slowest > 5 * decade ? 2 : 1);
  for (int index = 0; index * tick <= slowest; ++index)
    content += chart_label(plot_left + plot_width * index * tick / slowest, plot_bottom + 20, "middle",
                           fmt::format("{:g} ms", index * tick));
  for (std::size_t number = 0; const ModelScore& model : models) {
    const double x = plot_left + plot_width * *model.ms / slowest;
    const double y = y_of(accuracy_of(model));
    content += fmt::format(R"(<path class="total" d="M{:.1f} {:.1f}V{:.1f}"/>)", x, y_of(reach_of(model).first),
                           y_of(reach_of(model).second));
    content += fmt::format(R"(<circle class="own" cx="{:.1f}" cy="{:.1f}" r="7"><title>{}</title></circle>)", x, y,
                           html_text(model.model));
    content += chart_label(x + 11, y - 6, "start", fmt::to_string(++number));
  }
  return chart("Accuracy against time", content);
}

std::string histogram_chart(const ValueHistogram& histogram) {
  const ValueRange& span = histogram.span;
  const std::vector<std::size_t>& counts = histogram.counts;
  const std::optional<ValueRange>& range = histogram.range;
  // A range far wider than the values would squeeze them to nothing.
  const double room = std::max(span.high - span.low, 1e-6 * (1 + std::abs(span.low)));
  const double low = range ? std::clamp(range->low, span.low - room, span.low) : span.low;
  const double high = std::max(low + room, range ? std::clamp(range->high, span.high, span.high + room) : span.high);
  const auto x_of = [&](double value) {
    return plot_left + plot_width * (std::clamp(value, low, high) - low) / (high - low);
  };
  const double powers = std::ceil(std::log10(std::ranges::max(counts) + 1.0));
  const auto height_of = [&](double count) {
    return std::lerp(plot_bottom, plot_top, std::log10(count * 3) / (powers + 0.5));
  };
  std::string content;
  if (range) {
    const std::string text = fmt::format("held: {:.3g} to {:.3g}", range->low, range->high);
    content +=
        chart_bar("range", x_of(range->low), std::max(1.0, x_of(range->high) - x_of(range->low)), plot_top, text);
    content += chart_label(std::min(x_of(range->low), plot_width - 160), plot_top - 8, "start", text);
  }
  for (int power = 0; power <= powers; ++power)
    content += level_line(height_of(std::pow(10, power)),
                          power < 4 ? fmt::format("{:g}", std::pow(10, power)) : fmt::format("1e{}", power));
  const double step = room / counts.size();
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    const double from = span.low + bin * step;
    const bool is_lost = range && (from > range->high || from + step < range->low);
    if (counts[bin] > 0)
      content += chart_bar(is_lost ? "culprit" : "own", x_of(from), 0.9 * (x_of(from + step) - x_of(from)),
                           height_of(counts[bin]), fmt::format("{} from {:.3g}", counts[bin], from));
  }
  for (int tick = 0; tick <= 4; ++tick)
    content += chart_label(plot_left + plot_width * tick / 4, plot_bottom + 20, "middle",
                           fmt::format("{:.3g}", std::lerp(low, high, tick / 4.0)));
  return chart("Histogram of the source tensor", content);
}

std::string side_by_side(const ShownImage& image, const CompareResult& result, std::size_t id) {
  const Image& pixels = image.pixels;
  const double gain = std::min(1.0, static_cast<double>(longest_shown_side) / std::max(pixels.width, pixels.height));
  const std::string jpeg = encode_jpeg(resize(pixels, {std::max(1, static_cast<int>(pixels.width * gain)),
                                                       std::max(1, static_cast<int>(pixels.height * gain))}));
  const std::string picture = fmt::format(
      R"(<image id="picture{}" width="{}" height="{}" preserveAspectRatio="none" href="data:image/jpeg;base64,{}"/>)",
      id, pixels.width, pixels.height,
      YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(jpeg.data()), jpeg.size()));
  const auto figure = [&](std::string_view side, const std::string& background, const Detections& detections) {
    const auto count =
        std::ranges::count_if(detections, [&](const Detection& one) { return one.score >= result.conf; });
    return fmt::format(R"(<figure><svg viewBox="0 0 {} {}">{}{}</svg><figcaption>{}, {}: {}</figcaption></figure>)",
                       pixels.width, pixels.height, background, boxes_on(image, detections, result),
                       html_text(image.name), side, counted(count, "detection"));
  };
  return R"(<div class="pair">)" + figure("source", picture, image.source) +
         figure("converted", fmt::format(R"(<use href="#picture{}"/>)", id), image.converted) + "</div>\n";
}

}  // namespace detquant

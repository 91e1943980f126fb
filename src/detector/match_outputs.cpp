#include <cmath>
#include <ranges>

#include "core/random.hpp"
#include "detector/anatomy.hpp"
#include "detector/heads/box_layout.hpp"
#include "detector/postprocess/selection.hpp"
#include "runtime/trace.hpp"

namespace detquant {
namespace {

constexpr float quiet_logit = -12;             // Its sigmoid is 6e-6, under any score threshold.
constexpr std::int64_t planted_places = 3;     // Several rule out a chance match, and few stay apart for NMS.
constexpr std::size_t rows_examined = 64;      // The planted detections come first, and the rest is padding.
constexpr float lowest_planted_score = 0.02F;  // Far above the quiet scores, and under a product of planted ones.

/// One column of an output that has a row for each detection.
struct Field {
  std::string tensor;
  std::int64_t width = 1;  ///< The output's columns.
  std::int64_t column = 0;
  std::vector<float> values;
};

/// Where the parts of a detection lie among the outputs.
struct Match {
  Field box;
  BoxLayout layout;
  Field score;
  std::optional<Field> label;
  float first_label = 0;
  std::optional<Field> image;                              ///< In one table for the whole batch.
  std::optional<std::string> count;                        ///< Of the rows that are no padding.
  std::map<Extra, std::pair<Field, std::int64_t>> extras;  ///< The first column of each, and how many it has.
};

/// Synthetic logits: very low, but for a few planted detections at the same places in all maps of one size.
Tensor planted(const Shape& shape, float reach, Random& random) {
  Tensor tensor(DType::float32, shape);
  const std::span<float> values = tensor.writable<float>();
  std::ranges::fill(values, quiet_logit);
  const bool is_map = shape.size() == 4;
  const std::int64_t channels = is_map ? shape[1] : shape.back();
  const std::int64_t places = tensor.size() / shape[0] / channels;
  for (std::int64_t index = 1; index <= planted_places; ++index) {
    std::int64_t place = places * index / (planted_places + 1);
    if (is_map) place += shape[3] * (planted_places + 1 - index) / (planted_places + 2) - place % shape[3];
    for (std::int64_t image = 0; image < shape[0]; ++image) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        values[image * places * channels + (is_map ? channel * places + place : place * channels + channel)] =
            0.2F + reach * static_cast<float>(std::pow(random.unit(), 3));
      }
    }
  }
  return tensor;
}

bool is_near(float one, float other, float tolerance) {
  return std::abs(one - other) <= tolerance * (1 + std::abs(other));
}

class Matcher {
 public:
  Matcher(const Tail& tail, const Head& head, float reach) : tail_(tail), classes_(head.summary.classes) {
    Graph graph = tail.graph();
    Builder builder(graph);
    Decoder decoder(builder);
    const Decoded decoded = head.candidates.decode(decoder);
    graph.outputs.insert(graph.outputs.end(), {{decoded.boxes}, {decoded.scores}});
    if (head.candidates.extras) extras_ = head.candidates.extras(decoder);
    extras_.erase(Extra::prototypes);
    for (const auto& [kind, name] : extras_) graph.outputs.push_back({name});
    Random random(0);
    for (const std::string& name : find_anatomy(tail.graph()).head_inputs)
      builder.add("Identity", {builder.constant(planted(tail.shape(name), reach, random))}, {}, name);
    builder.finish();
    results_ = run_once(graph, tail.input().blank());
    boxes_ = results_.at(decoded.boxes).floats();
    scores_ = results_.at(decoded.scores).floats();
    for (std::size_t row = 0; row < boxes_.size() / 4 / tail.input().batch; ++row) {
      if (std::ranges::max(scores_of(row)) > lowest_planted_score) planted_.push_back(row);
    }
  }

  std::optional<Match> match() const {
    for (const std::string& output : tail_.graph().output_names()) {
      const Shape shape = results_.contains(output) ? results_.at(output).shape() : Shape{};
      if (shape.size() < 2 || shape.back() < 4 || element_count(shape) == 0) continue;
      const std::vector<Field> fields = fields_with_rows(element_count(shape) / shape.back());
      for (std::size_t first = 0; first < fields.size(); ++first) {
        if (fields[first].tensor != output || fields[first].column + 4 > fields[first].width) continue;
        for (const BoxLayout layout : BoxLayout::all()) {
          if (auto found = match_from(fields, first, layout)) return found;
        }
      }
    }
    return std::nullopt;
  }

 private:
  /// A row of the outputs, and the candidates with its box.
  using Sources = std::map<std::size_t, std::vector<std::size_t>>;

  std::span<const float> scores_of(std::size_t row) const {
    return std::span(scores_).subspan(row * classes_, classes_);
  }

  std::vector<Field> fields_with_rows(std::int64_t rows) const {
    std::vector<Field> fields;
    for (const std::string& output : tail_.graph().output_names()) {
      if (!results_.contains(output)) continue;
      const Tensor& tensor = results_.at(output);
      const std::int64_t width = tensor.size() / rows;
      const Shape& shape = tensor.shape();
      const bool holds_points = shape.size() > 2 && shape.back() == 3 && 3 * shape[shape.size() - 2] == width;
      if (width * rows != tensor.size() || (width > 1 && shape.back() != width && !holds_points)) continue;
      const std::vector<float> values = tensor.floats();
      for (std::int64_t column = 0; column < width; ++column) {
        Field& field = fields.emplace_back(Field{output, width, column});
        for (std::int64_t row = 0; row < rows; ++row) field.values.push_back(values[row * width + column]);
      }
    }
    return fields;
  }

  Sources find_sources(const std::vector<Field>& fields, std::size_t first, BoxLayout layout) const {
    const Size size = tail_.input().size;
    Sources sources;
    for (std::size_t row = 0; row < std::min(rows_examined, fields[first].values.size()); ++row) {
      const auto at = [&](std::size_t side) { return fields[first + side].values[row]; };
      const std::array<float, 4> box = layout.corners({at(0), at(1), at(2), at(3)}, size);
      for (const std::size_t candidate : planted_) {
        const auto agrees = [&](std::size_t side) {
          const float right = boxes_[candidate * 4 + side];
          const float clipped = std::clamp<float>(right, 0, side % 2 == 0 ? size.width : size.height);
          return is_near(box[side], right, 2e-3F) || std::abs(box[side] - clipped) <= (right == clipped ? 0 : 1);
        };
        if (box[2] > box[0] && agrees(0) && agrees(1) && agrees(2) && agrees(3)) sources[row].push_back(candidate);
      }
    }
    return sources;
  }

  /// Whether, in most rows, `holds` is true of some class of some source.
  template <typename Test>
  bool mostly(const Sources& sources, const Test& holds) const {
    const auto passes = [&](const auto& entry) {
      for (const std::size_t candidate : entry.second) {
        for (std::size_t label = 0; label < classes_; ++label) {
          const float score = scores_of(candidate)[label];
          if (score > lowest_planted_score && holds(entry.first, label, score)) return true;
        }
      }
      return false;
    };
    // Padding may repeat a real box with a score of 0, so a few rows are enough if the first is among them.
    const auto count = std::ranges::count_if(sources, passes);
    return !sources.empty() && passes(*sources.begin()) && count >= std::min<std::ptrdiff_t>(3, std::ssize(sources));
  }

  std::optional<Match> match_from(const std::vector<Field>& fields, std::size_t first, BoxLayout layout) const {
    const Sources sources = find_sources(fields, first, layout);
    std::vector<const Field*> scores;
    for (const Field& field : fields) {
      const auto is_score = [&](std::size_t row, std::size_t, float score) {
        return is_near(field.values[row], score, 1e-5F);
      };
      if (mostly(sources, is_score)) scores.push_back(&field);
    }
    // Several score columns mean a score for each class: the model only filtered its candidates.
    if (scores.size() != 1) return std::nullopt;
    Match match{fields[first], layout, *scores.front()};
    find_label(fields, sources, match);
    if (!match.label && classes_ > 1) return std::nullopt;
    find_extras(fields, sources, match);
    return find_images(fields, match) ? std::optional(match) : std::nullopt;
  }

  void find_label(const std::vector<Field>& fields, const Sources& sources, Match& match) const {
    std::size_t most = 0;
    // With few rows, a count or an image's index can pass for the class. They usually come before it.
    for (const float first_label : {0.F, 1.F}) {
      for (const Field& field : std::views::reverse(fields)) {
        const auto is_label = [&](std::size_t row, std::size_t label, float score) {
          return field.values[row] == label + first_label && is_near(match.score.values[row], score, 1e-5F);
        };
        const auto count = static_cast<std::size_t>(
            std::ranges::count_if(sources, [&](const auto& entry) { return mostly({entry}, is_label); }));
        if (classes_ > 1 && count > most && mostly(sources, is_label))
          std::tie(most, match.label, match.first_label) = std::tuple(count, field, first_label);
      }
    }
  }

  void find_extras(const std::vector<Field>& fields, const Sources& sources, Match& match) const {
    for (const auto& [kind, name] : extras_) {
      const Tensor& right = results_.at(name);
      const std::int64_t columns = right.shape().back();
      const auto starts_it = [&](const Field& field) {
        const auto& [row, candidates] = *sources.begin();
        const auto is_of = [&, row = row](std::size_t candidate) {
          return std::ranges::equal(
              std::span(&field, columns), right.values<float>().subspan(candidate * columns, columns),
              [&](const Field& one, float value) { return is_near(one.values[row], value, 2e-3F); });
        };
        return field.column + columns <= field.width && std::ranges::any_of(candidates, is_of);
      };
      const auto first = std::ranges::find_if(fields, starts_it);
      if (first != fields.end()) match.extras[kind] = {*first, columns};
    }
  }

  /// False if the rows of a batch's images cannot be told apart.
  bool find_images(const std::vector<Field>& fields, Match& match) const {
    const auto batch = static_cast<std::int64_t>(tail_.input().batch);
    const Shape& shape = results_.at(match.box.tensor).shape();
    if (batch > 1 && (shape.size() == 2 || shape[0] != batch)) {
      const auto image = std::ranges::find_if(fields, [&](const Field& field) {
        return std::ranges::is_sorted(field.values) && field.values.front() == 0 && field.values.back() == batch - 1;
      });
      if (image != fields.end()) match.image = *image;
      return match.image.has_value();
    }
    const auto rows = static_cast<float>(std::ssize(match.box.values)) / batch;
    for (const std::string& output : tail_.graph().output_names()) {
      if (!results_.contains(output) || results_.at(output).size() != batch || rows == 1) continue;
      const float count = results_.at(output).floats().front();
      if (count >= 1 && count == std::round(count)) match.count = output;
    }
    return true;
  }

  const Tail& tail_;
  std::size_t classes_;
  DecodedExtras extras_;  ///< Those that have a row for each candidate.
  Tensors results_;
  std::vector<float> boxes_;
  std::vector<float> scores_;
  std::vector<std::size_t> planted_;  ///< The first image's candidates that score.
};

/// [B, rows, columns] from the field on, or [1, ...] if one table serves the whole batch.
std::string read_field(Decoder& decoder, const Match& match, std::int64_t batch, const Field& field,
                       std::int64_t columns) {
  const std::string rows =
      decoder.build.reshape(decoder.floats(field.tensor, {}), {match.image ? 1 : batch, -1, field.width});
  return field.width == columns ? rows : decoder.take(rows, field.column, field.column + columns);
}

Decoded decode_match(Decoder& decoder, const Match& match, std::int64_t batch, std::int64_t classes, Size input) {
  Builder& build = decoder.build;
  const auto read = [&](const Field& field, std::int64_t columns = 1) {
    return read_field(decoder, match, batch, field, columns);
  };
  const auto only_if = [&](const std::string& scores, const char* test, const std::string& one,
                           const std::string& other) {
    return decoder.times(scores, build.cast(build.add(test, {one, other}), DType::float32));
  };
  Decoded decoded{match.layout.corners(decoder, read(match.box, 4), input), read(match.score)};
  if (match.count) {
    const std::string ones = decoder.plus(decoder.times(decoded.scores, 0.F), 1.F);
    const std::string places = build.add("CumSum", {ones, build.constant(Tensor::scalar<std::int64_t>(1))});
    const std::string count = build.reshape(decoder.floats(*match.count, {}), {batch, 1, 1});
    decoded.scores = only_if(decoded.scores, "LessOrEqual", places, count);
  }
  if (match.image) {
    const std::string images = build.reshape(decoder.count_to(batch), {batch, 1, 1});
    decoded.scores = only_if(decoded.scores, "Equal", read(*match.image), images);
  }
  if (match.label) {
    const std::string labels = read(*match.label);
    decoded.scores =
        decoder.spread(decoded.scores, match.first_label == 0 ? labels : decoder.plus(labels, -1.F), classes);
  }
  return decoded;
}

}  // namespace

std::optional<Reading> match_outputs(const Tail& tail, const Head& head) {
  // A softmax over many classes needs the larger logits to pass a threshold.
  for (const float reach : {3.F, 10.F}) {
    const std::optional<Match> match = Matcher(tail, head, reach).match();
    if (!match) continue;
    const auto batch = static_cast<std::int64_t>(tail.input().batch);
    const auto decode = [match = *match, batch, classes = head.summary.classes, input = tail.input().size](
                            Decoder& decoder) { return decode_match(decoder, match, batch, classes, input); };
    Reading reading{decode, Suppression::none};
    if (match->extras.empty()) return reading;
    reading.extras = [match = *match, batch, before = head.candidates.extras](Decoder& decoder) {
      // The prototypes stay as they were before the selection.
      DecodedExtras extras = before(decoder);
      for (const auto& [kind, place] : match.extras)
        extras[kind] = read_field(decoder, match, batch, place.first, place.second);
      return extras;
    };
    return reading;
  }
  return std::nullopt;
}

}  // namespace detquant

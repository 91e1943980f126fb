#pragma once

#include "data/folder_fixture.hpp"
#include "quantizer/quantizer.hpp"
#include "runtime/session.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {

constexpr Allowance all_integer{.price = 1e9, .least_share = 1};

/// Each model starts with a stem from an image to 16 channels, which stays in float.
class Quantizing : public InFolder {
 protected:
  Candidate quantize(const std::string& output, Allowance allowance = all_integer) {
    if (!detector) detector = make_detector(tiny.finish({output}), std::nullopt, {}, warnings);
    const Samples samples{16, [&](std::size_t index) { return tiny.sample(index); }};
    return Quantizer(*detector, samples, target, options, workers).make(allowance).value();
  }

  /// On a sample that it has not seen, with the runtime's fusions, as a share of the output's spread.
  double error_of(const Candidate& candidate, const SessionOptions& session = {}) const {
    const std::vector<float> right = run_once(detector->source, tiny.sample(99)).begin()->second.floats();
    const std::vector<float> got = Session(candidate.graph, session).run(tiny.sample(99)).begin()->second.floats();
    double error = 0;
    double power = 0;
    for (std::size_t at = 0; at < right.size(); ++at) {
      error += std::pow(got.at(at) - right[at], 2);
      power += std::pow(right[at], 2);
    }
    return std::sqrt(error / power);
  }

  /// Ends the model with one more convolution. Every one but the stem must then run as integers and be right.
  Candidate expect_faithful(const std::string& features, std::int64_t channels = 16,
                            std::size_t float_convolutions = 1) {
    Candidate candidate = quantize(tiny.conv(features, channels, 16));
    EXPECT_EQ(candidate.integer_layers, candidate.layers - float_convolutions);
    EXPECT_LT(error_of(candidate), 0.04);
    EXPECT_LT(error_of(candidate, {.optimise = false}), 0.04);
    return candidate;
  }

  std::string layer(std::int64_t kernel = 1, const Attributes& attributes = {}) {
    return tiny.conv(stem, 16, 16, kernel, attributes);
  }

  /// Channels whose sizes differ a hundredfold, through an activation, and evened out again by their reader.
  std::string uneven(const std::function<std::string(const std::string&)>& activation) {
    std::vector<float> gains(16, 1);
    gains[3] = 100;
    const std::string wide =
        activation(tiny.build.add("Mul", {layer(), tiny.build.constant(Tensor({16, 1, 1}, gains))}));
    Tensor weights = random_tensor({16, 16, 1, 1}, tiny.random);
    for (std::int64_t filter = 0; filter < 16; ++filter) weights.writable<float>()[filter * 16 + 3] /= 100;
    return tiny.build.add("Conv", {wide, tiny.build.constant(weights)});
  }

  void expect_gates_to_cure(const std::string& output) {
    const double plain = error_of(quantize(output));
    const Candidate gated = quantize(output, {.price = 1e-4, .least_share = 1});
    EXPECT_EQ(gated.plan.layers.at(1).precision, LayerPrecision::int8_gated);
    EXPECT_LT(error_of(gated), plain / 4);
  }

  TinyGraph tiny{{1, 3, 24, 24}};
  std::string stem = tiny.conv("x", 3, 16, 3);
  QuantizeOptions options;
  Recipe target = target_for(Target::ort, {}).recipe;
  std::optional<DetectorModel> detector;
};

}  // namespace detquant::fixtures

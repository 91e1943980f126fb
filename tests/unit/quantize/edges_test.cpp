#include "export/integer/edges.hpp"

#include <nlohmann/json.hpp>

#include "detector/postprocess/predictor.hpp"
#include "detector/preprocess/conventions.hpp"
#include "detector/settle.hpp"
#include "export/integer/quantized_io.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Detectors of three classes on a 96x64 input, with levels of stride 8 and 16. Their bodies stay in float.
class EdgesTest : public testing::Test {
 protected:
  std::string last_layer(std::int64_t stride, std::int64_t filters) {
    return tiny.conv("x", 3, filters, 1, {{"strides", Ints{stride, stride}}});
  }
  /// [1, 2, cells], in cells.
  std::string places(std::int64_t stride, float shift) {
    std::vector<float> numbers;
    const std::int64_t columns = 96 / stride;
    for (const bool down : {false, true}) {
      for (std::int64_t cell = 0; cell < columns * 64 / stride; ++cell)
        numbers.push_back(static_cast<float>(down ? cell / columns : cell % columns) + shift);
    }
    return build.constant(Tensor({1, 2, std::ssize(numbers) / 2}, numbers));
  }
  std::string times(const std::string& tensor, float factor) {
    return build.add("Mul", {tensor, build.scalar(factor)});
  }

  /// YOLOv5's, with two anchors a cell. One convolution a level makes both boxes and scores.
  Graph with_anchors(float centre_shift = -0.5F) {
    Names blocks;
    for (const std::int64_t stride : {8, 16}) {
      const std::string odds = build.add("Sigmoid", {build.reshape(last_layer(stride, 16), {1, 16, -1})});
      for (float anchor = 1; const std::string& own : tiny.split(odds, 1, {8, 8})) {
        const Names parts = tiny.split(own, 1, {2, 2, 4});
        const std::string centres = times(build.add("Add", {times(parts[0], 2), places(stride, centre_shift)}), stride);
        const std::string sizes = times(build.add("Mul", {parts[1], parts[1]}), 2 * anchor++ * stride);
        blocks.push_back(build.transpose(build.concat({centres, sizes, parts[2]}, 1), {0, 2, 1}));
      }
    }
    return tiny.finish({build.concat(blocks, 1)});
  }

  /// Corners from three bins a side, and scores in an output of their own.
  Graph with_bins() {
    Names boxes;
    Names scores;
    for (const std::int64_t stride : {8, 16}) {
      const std::string logits = build.transpose(build.reshape(last_layer(stride, 12), {1, 4, 3, -1}), {0, 1, 3, 2});
      const std::string reach =
          build.add("MatMul", {build.add("Softmax", {logits}), build.constant(Tensor::list<float>({0, 1, 2}))});
      const Names sides = tiny.split(reach, 1, {2, 2});
      const std::string centres = places(stride, 0.5F);
      boxes.push_back(times(
          build.concat({build.add("Sub", {centres, sides[0]}), build.add("Add", {centres, sides[1]})}, 1), stride));
      scores.push_back(build.add("Sigmoid", {build.reshape(last_layer(stride, 3), {1, 3, -1})}));
    }
    return tiny.finish(
        {build.transpose(build.concat(boxes, 2), {0, 2, 1}), build.transpose(build.concat(scores, 2), {0, 2, 1})});
  }

  DetectorModel detector_of(const Graph& graph) { return make_detector(graph, std::nullopt, {}, warnings); }

  Graph edged(const Graph& source, const EdgeOptions& options) {
    DetectorModel detector = detector_of(source);
    const Edges edges(detector, options, warnings);
    const Workers workers;
    Graph made = edges.apply(detector.graph, images_to_try({picture()}, workers, warnings), preprocess, workers);
    detector.describe_in(made, preprocess, true);
    return made;
  }

  static Image picture() {
    Random random(5);
    Image image{96, 64, std::vector<std::uint8_t>(96 * 64 * 3)};
    for (std::uint8_t& value : image.rgb) value = static_cast<std::uint8_t>(random.below(256));
    return image;
  }

  /// Every candidate's corners, or its scores.
  std::vector<float> decoded(const Graph& graph, std::size_t output) {
    const DetectorModel detector = detector_of(graph);
    const DecodeGraph decode(detector, detector.known_head("test it").candidates.decode);
    const NumberedImage image{picture()};
    const Tensors results = run_once(decode.graph, run_once(graph, detector.input.feed({&image, 1}, preprocess)));
    return results.at(decode.graph.outputs[output].name).floats();
  }

  void expect_same_candidates(const Graph& made, const Graph& source, float pixels) {
    EXPECT_THAT(decoded(made, 0), testing::Pointwise(testing::FloatNear(pixels), decoded(source, 0)));
    EXPECT_THAT(decoded(made, 1), testing::Pointwise(testing::FloatNear(0.015F), decoded(source, 1)));
  }

  std::string complaint_about(const Graph& graph) {
    warnings.clear();
    detector_of(graph);
    return warnings.empty() ? "" : warnings.front();
  }

  TinyGraph tiny{{1, 3, 64, 96}};
  Builder& build = tiny.build;
  Preprocess preprocess{.size = {96, 64}};
  Warnings warnings;
  const EdgeOptions cut{.full_integer = true, .io = DType::int8};
  const EdgeOptions kept{.full_integer = true, .keep_decode = true, .io = DType::uint8};
};

TEST_F(EdgesTest, ACutSplitsBoxesFromScoresAndStillDecodes) {
  const Graph source = with_anchors();
  const Graph made = edged(source, cut);
  EXPECT_THAT(made.output_names(), ElementsAre("boxes_12x8", "scores_12x8", "boxes_6x4", "scores_6x4"));
  EXPECT_EQ(detector_of(made).shapes.at("boxes_12x8").shape, (Shape{1, 8, 12, 8}));
  EXPECT_EQ(detector_of(made).head->summary.family, "yolov5");
  expect_same_candidates(made, source, 0.5F);
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(EdgesTest, TheIntegersOfTheInputAreThePixels) {
  const auto scales = nlohmann::json::parse(*edged(with_bins(), cut).metadata_value("detquant.scales"));
  EXPECT_EQ(scales["version"], 1);
  EXPECT_EQ(scales["inputs"][0], (nlohmann::json{{"name", "x"}, {"scale", 1.F / 255}, {"zero_point", -128}}));
  EXPECT_EQ(scales["outputs"].size(), 4U);
  EXPECT_EQ(pixel_qparams(conventions::bytes), (QParams{1, 0}));
  EXPECT_EQ(pixel_qparams(conventions::unit, true), (QParams{1.F / 127, 128}));
}

TEST_F(EdgesTest, KeepsTheDecodeOfAnchors) {
  const Graph source = with_anchors();
  const Graph made = edged(source, kept);
  EXPECT_EQ(made.output_names(), source.output_names());
  EXPECT_EQ(detector_of(made).head->summary.normalised, true);
  // Centres beyond the input's edge are clipped to it.
  const std::vector<float> right = decoded(source, 0);
  std::vector<float> errors = decoded(made, 0);
  std::ranges::transform(errors, right, errors.begin(), [](float one, float other) { return std::abs(one - other); });
  std::ranges::sort(errors);
  EXPECT_LT(errors[errors.size() * 9 / 10], 96.F / 256);
}

TEST_F(EdgesTest, KeepsTheDecodeOfBins) {
  const Graph source = with_bins();
  const Graph made = edged(source, kept);
  std::vector<float> clipped = decoded(source, 0);
  for (std::size_t index = 0; index < clipped.size(); ++index)
    clipped[index] = std::clamp(clipped[index], 0.F, index % 2 == 0 ? 96.F : 64.F);
  EXPECT_THAT(decoded(made, 0), testing::Pointwise(testing::FloatNear(0.5F), clipped));
  EXPECT_THAT(decoded(made, 1), testing::Pointwise(testing::FloatNear(0.005F), decoded(source, 1)));
}

TEST_F(EdgesTest, RefusesToKeepAnotherFormula) {
  EXPECT_THAT([&] { edged(with_anchors(0), kept); }, testing::ThrowsMessage<Error>(HasSubstr("only YOLOv5's formula")));
}

TEST_F(EdgesTest, IntegerIoAloneCutAModelWhoseOutputMixesBoxesAndScores) {
  EXPECT_EQ(edged(with_anchors(), {.io = DType::uint8}).outputs.size(), 4U);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("boxes and scores must not share one")));
}

TEST_F(EdgesTest, IntegerIoAloneKeepOutputsThatAreApart) {
  const Graph source = with_bins();
  const Graph made = edged(source, {.io = DType::uint8});
  EXPECT_EQ(made.output_names(), source.output_names());
  EXPECT_EQ(made.outputs[1].dtype, DType::uint8);
  expect_same_candidates(made, source, 0.5F);
}

TEST_F(EdgesTest, ARecordSurvivesNewNamesOrANewOrder) {
  const Graph source = with_anchors();
  Graph renamed = edged(source, cut);
  Graph reordered = renamed;
  for (const std::string& name : renamed.output_names()) rename(renamed, name, name + ":0");
  std::ranges::reverse(reordered.outputs);
  expect_same_candidates(renamed, source, 0.5F);
  expect_same_candidates(reordered, source, 0.5F);
}

TEST_F(EdgesTest, ARecordThatIsStaleOrDamagedIsIgnored) {
  const Graph made = edged(with_anchors(), cut);
  const std::string record = *made.metadata_value("detquant.decode");
  ASSERT_THAT(record, testing::StartsWith(R"({"version":1,"family":"yolov5","title":"YOLOv5","strides":[8.0,16.0],)"));
  const auto with_record = [&](const std::string& text) {
    Graph graph = made;
    graph.set_metadata("detquant.decode", text);
    return complaint_about(graph);
  };
  std::string flipped = record;
  flipped[record.size() - 40] = flipped[record.size() - 40] == 'A' ? 'B' : 'A';
  for (const std::string& text : {flipped, record.substr(0, 200), std::string("[]"), std::string()})
    EXPECT_THAT(with_record(text), HasSubstr("was ignored: it is damaged"));
  EXPECT_THAT(with_record(R"({"version": 2})"), HasSubstr("another version"));
  Graph fewer = made;
  fewer.outputs.pop_back();
  EXPECT_THAT(complaint_about(fewer), HasSubstr("it is for 4 outputs, and there are 3"));
}

}  // namespace
}  // namespace detquant::fixtures

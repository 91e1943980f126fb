#include "data/folder_fixture.hpp"
#include "detector/choose_preprocess.hpp"
#include "detector/metadata.hpp"
#include "detector/predictor.hpp"
#include "tiny_graph.hpp"

namespace detquant::fixtures {
namespace {

/// Heads on a 64x32 input with levels of stride 8 and 16. Their weights are zero, so each cell gives the same numbers.
class Heads : public testing::TestWithParam<std::int64_t> {
 protected:
  static constexpr std::int64_t cells = 8 * 4 + 4 * 2;

  std::string map(std::int64_t stride, const std::vector<float>& bias) {
    return build.add(
        "Conv",
        {"x", build.constant(Tensor(DType::float32, {std::ssize(bias), 3, 1, 1})), build.constant(Tensor::list(bias))},
        {{"strides", Ints{stride, stride}}});
  }
  /// [1, columns, cells]
  std::string flat(const std::vector<float>& bias) {
    return build.concat({build.reshape(map(8, bias), {1, 0, -1}), build.reshape(map(16, bias), {1, 0, -1})}, 2);
  }
  std::string rows(const std::string& columns) { return build.transpose(columns, {0, 2, 1}); }
  std::string sigmoid(const std::string& logits) { return build.add("Sigmoid", {logits}); }
  std::string computed(const std::vector<float>& values) { return build.add("Abs", {flat(values)}); }
  /// The last class scores 0.5, and the others nothing.
  std::vector<float> class_logits() const {
    std::vector<float> logits(GetParam(), -30);
    logits.back() = 0;
    return logits;
  }

  void expect_head(const Names& outputs, const std::string& family, const std::vector<double>& first_box, float score) {
    const Detector detector = make_detector(tiny.finish(outputs), std::nullopt, {}, warnings);
    ASSERT_TRUE(detector.head);
    EXPECT_EQ(detector.head->summary.family, family);
    EXPECT_EQ(detector.head->summary.classes, GetParam());
    const Image image{64, 32, std::vector<std::uint8_t>(64 * 32 * 3)};
    const Detection found =
        Predictor(detector, detector.source).detect({&image, 1}, detector.head->convention, {}).front().at(0);
    EXPECT_THAT((std::vector{found.box.left, found.box.top, found.box.right, found.box.bottom}),
                testing::Pointwise(testing::DoubleNear(1e-3), first_box));
    EXPECT_NEAR(found.score, score, 1e-4);
    EXPECT_EQ(found.label, GetParam() - 1);
  }

  TinyGraph tiny{{1, 3, 32, 64}};
  Builder& build = tiny.build;
  Warnings warnings;
};

TEST_P(Heads, Yolov5) {
  std::vector<float> logits = class_logits();
  logits.insert(logits.begin(), 0);
  const std::string anchor = rows(build.concat({computed({20, 10, 8, 4}), sigmoid(flat(logits))}, 1));
  expect_head({build.concat({anchor, anchor, anchor}, 1)}, "yolov5", {16, 8, 24, 12}, 0.25F);
}

TEST_P(Heads, DecodedYolox) {
  expect_head({rows(build.concat({computed({20, 10, 8, 4}), sigmoid(flat({0})), sigmoid(flat(class_logits()))}, 1))},
              "yolov5", {16, 8, 24, 12}, 0.25F);
}

TEST_P(Heads, Yolov8WithExtraColumns) {
  const std::string sizes = build.add("Sub", {flat({9, 5}), flat({1, 1})});
  expect_head({build.concat({computed({20, 10}), sizes, sigmoid(flat(class_logits())), flat({7, 7, 7})}, 1)}, "yolov8",
              {16, 8, 24, 12}, 0.5F);
}

TEST_P(Heads, Yolov8AsRowsOfCorners) {
  expect_head({rows(build.concat({computed({2, 3, 20, 10}), sigmoid(flat(class_logits()))}, 1))}, "yolov8",
              {2, 3, 20, 10}, 0.5F);
}

TEST_P(Heads, Yolox) {
  expect_head({rows(build.concat({flat({2, 1, 0, 0}), sigmoid(flat({0})), sigmoid(flat(class_logits()))}, 1))}, "yolox",
              {12, 4, 20, 12}, 0.25F);
}

TEST_P(Heads, Gfl) {
  const std::vector<float> one_cell_away{0, 30, 0, 30, 0, 30, 0, 30};
  Names outputs;
  for (const std::int64_t stride : {8, 16}) {
    outputs.push_back(rows(build.reshape(map(stride, one_cell_away), {1, 0, -1})));
    outputs.push_back(rows(build.reshape(sigmoid(map(stride, class_logits())), {1, 0, -1})));
  }
  expect_head(outputs, "gfl", {0, 0, 12, 12}, 0.5F);
}

TEST_P(Heads, FastestDet) {
  const std::string classes = build.add("Softmax", {map(16, class_logits())}, {{"axis", 1}});
  expect_head({build.concat({sigmoid(map(16, {0})), map(16, {30, 30, 0, 0}), classes}, 1)}, "fastestdet",
              {0, 8, 32, 24}, std::pow(0.5F, 0.6F));
}

TEST_P(Heads, EndToEnd) {
  build.add({"TopK", {build.reshape(sigmoid(flat(class_logits())), {1, -1}), build.integers({5})}, {"best", "places"}});
  const std::string labels = build.add("Cast", {build.add("Div", {"places", build.integers({cells})})}, {{"to", 1}});
  const std::string boxes = build.slice(rows(computed({2, 3, 20, 10})), 1, 0, 5);
  expect_head({build.concat({boxes, build.reshape("best", {1, 5, 1}), build.reshape(labels, {1, 5, 1})}, 2)},
              "end-to-end", {2, 3, 20, 10}, 0.5F);
}

TEST_P(Heads, PlainFeaturesAreNoHead) {
  EXPECT_FALSE(make_detector(tiny.finish({flat(class_logits()), map(8, class_logits())}), std::nullopt, {}, warnings).head);
}

INSTANTIATE_TEST_SUITE_P(Classes, Heads, testing::Values(1, 3, 8));

TEST(Preprocessing, FlagsOverruleVersion1Metadata) {
  TinyGraph tiny({1, 3, 32, 64});
  Graph graph = tiny.finish({tiny.conv("x", 3, 4)});
  const std::string version_1 =
      R"({"version": 1, "preprocess": {"order": "bgr", "mean": [1, 2, 3.5], "std": [4, 5, 6], "fit": "corner", "size": [64, 32]}})";
  graph.set_metadata("detquant", version_1);
  Warnings warnings;
  const Detector detector = make_detector(graph, std::nullopt, {}, warnings);
  const PreprocessChoice stored = choose_preprocess(detector, {}, {}, Workers(), warnings);
  EXPECT_EQ(stored.preprocess, (Preprocess{true, {1, 2, 3.5}, {4, 5, 6}, Fit::corner, {64, 32}}));
  EXPECT_EQ(stored.source, "metadata");
  store_description(graph, stored.preprocess);
  EXPECT_EQ(graph.metadata_value("detquant"), version_1);

  const PreprocessChoice flagged =
      choose_preprocess(detector, {.std = {255}, .fit = Fit::stretch}, {}, Workers(), warnings);
  EXPECT_EQ(flagged.preprocess, (Preprocess{true, {0, 0, 0}, {255, 255, 255}, Fit::stretch, {64, 32}}));
  EXPECT_EQ(flagged.source, "flags");
  EXPECT_EQ(refusal_of([&] { choose_preprocess(detector, {.std = {0}}, {}, Workers(), warnings); }),
            "--std must be above 0");
}

}  // namespace
}  // namespace detquant::fixtures

#include <numbers>

#include "data/folder_fixture.hpp"
#include "detector/description/metadata.hpp"
#include "detector/postprocess/predictor.hpp"
#include "detector/settle.hpp"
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

  /// [1, cells * anchors, columns], with a cell's anchors together.
  std::string table(std::int64_t stride, const std::vector<float>& bias, std::int64_t anchors = 1) {
    return build.reshape(build.transpose(map(stride, repeated(bias, anchors)), {0, 2, 3, 1}),
                         {1, -1, std::ssize(bias)});
  }
  static std::vector<float> repeated(const std::vector<float>& values, std::int64_t times) {
    std::vector<float> all;
    while (times-- > 0) all.insert(all.end(), values.begin(), values.end());
    return all;
  }
  std::vector<float> before_classes(std::vector<float> values, float last = 0) const {
    std::ranges::copy(class_logits(), std::back_inserter(values));
    values.back() = last;
    return values;
  }
  /// Three anchors that differ in objectness, which is highest for the second.
  std::vector<float> anchor_logits() const {
    std::vector<float> all;
    for (const float objectness : {-9.F, -4.F, -9.F})
      std::ranges::copy(before_classes({0, 0, 0, 0, objectness}), std::back_inserter(all));
    return all;
  }
  /// [1, 5, columns] from a learned layer that is no convolution.
  std::string queries(const std::vector<float>& bias) {
    const std::string features = build.reshape(map(32, std::vector<float>(5)), {1, 5, 2});
    return build.add("Add", {build.add("MatMul", {features, tiny.weights({2, std::ssize(bias)})}),
                             build.constant(Tensor::list(bias))});
  }
  static float odds(float logit) { return 1 / (1 + std::exp(-logit)); }

  void expect_head(const Names& outputs, const std::string& family, const std::vector<double>& first_box, float score) {
    const DetectorModel detector = make_detector(tiny.finish(outputs), std::nullopt, {}, warnings);
    ASSERT_TRUE(detector.head);
    guess = detector.head->summary.guess;
    EXPECT_EQ(detector.head->summary.family, family);
    EXPECT_EQ(detector.head->summary.classes, GetParam());
    const NumberedImage image{{64, 32, std::vector<std::uint8_t>(64 * 32 * 3)}};
    const Detection found =
        Predictor(detector, detector.source).detect({&image, 1}, detector.head->convention, {}).front().at(0);
    EXPECT_THAT((std::vector{found.box.left, found.box.top, found.box.right, found.box.bottom}),
                testing::Pointwise(testing::DoubleNear(1e-3), first_box));
    EXPECT_NEAR(found.score, score, 1e-4);
    EXPECT_EQ(found.label, GetParam() - 1);
  }

  TinyGraph tiny{{1, 3, 32, 64}};
  Builder& build = tiny.build;
  std::string guess;  ///< What the last head's graph did not hold.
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

TEST_P(Heads, Yolov8InFractions) {
  expect_head({build.concat({computed({0.5F, 0.5F, 0.25F, 0.25F}), sigmoid(flat(class_logits()))}, 1)}, "yolov8",
              {24, 12, 40, 20}, 0.5F);
}

TEST_P(Heads, TurnedBoxesGiveTheUprightOnesAroundThem) {
  const std::string angle = computed({std::numbers::pi_v<float> / 2});
  const std::string centres = build.add("Add", {computed({20, 10}), build.add("Cos", {angle})});
  expect_head({build.concat({centres, computed({8, 4}), sigmoid(flat(class_logits())), angle}, 1)}, "yolov8",
              {18, 6, 22, 14}, 0.5F);
}

TEST_P(Heads, NanoDetPlus) {
  expect_head({rows(build.concat({sigmoid(flat(class_logits())), flat(repeated({0, 30}, 4))}, 1))}, "gfl", {0, 0, 8, 8},
              0.5F);
}

TEST_P(Heads, Yolov8WithoutItsDecode) {
  std::vector<float> bins(16);
  bins[1] = 30;
  const std::vector<float> logits = before_classes(repeated(bins, 4), -4);
  expect_head({map(8, logits), map(16, logits)}, "gfl", {0, 0, 12, 12}, odds(-4));
}

// The second anchor of two levels is 23 by 27, and the first cell's middle is at 4, 4.
const std::vector<double> second_anchor{0, 0, 15.5, 17.5};

TEST_P(Heads, RawAnchorsWithChannelsFirst) {
  expect_head({map(16, anchor_logits()), map(8, anchor_logits())}, "raw-yolov5", {0, 0, 64, 32}, odds(-4) / 2);
  EXPECT_THAT(guess, testing::HasSubstr("anchors"));
}

TEST_P(Heads, RawAnchorsWithChannelsLast) {
  const auto last = [&](std::int64_t stride) { return build.transpose(map(stride, anchor_logits()), {0, 2, 3, 1}); };
  expect_head({last(8), last(16)}, "raw-yolov5", second_anchor, odds(-4) / 2);
}

TEST_P(Heads, RawAnchorsInOneTableAfterASigmoid) {
  const auto level = [&](std::int64_t stride) {
    const std::string parted = build.reshape(map(stride, anchor_logits()), {1, 3, GetParam() + 5, -1});
    return build.reshape(sigmoid(build.transpose(parted, {0, 1, 3, 2})), {1, -1, GetParam() + 5});
  };
  expect_head({build.concat({level(8), level(16)}, 1)}, "raw-yolov5", second_anchor, odds(-4) / 2);
}

TEST_P(Heads, RawAnchorsAfterLeakyUnitsAreDarknets) {
  const std::string fine = map(8, anchor_logits());
  const std::string coarse = map(16, anchor_logits());
  expect_head({fine, coarse, build.add("LeakyRelu", {"x"})}, "raw-darknet", second_anchor, odds(-4) / 2);
}

TEST_P(Heads, BoxesAndScores) {
  expect_head({rows(sigmoid(flat(class_logits()))), rows(computed({2, 3, 20, 10}))}, "boxes-and-scores", {2, 3, 20, 10},
              0.5F);
}

TEST_P(Heads, PriorsWithABackground) {
  Names offsets;
  Names logits;
  for (const std::int64_t stride : {8, 16, 32}) {
    offsets.push_back(table(stride, {2.5F, 2.5F, 0, 0}, 2));
    logits.push_back(table(stride, before_classes({1}), 2));
  }
  expect_head({build.concat(offsets, 1), build.add("Softmax", {build.concat(logits, 1)})}, "ssd", {0, 0, 16, 16},
              odds(-1));
  EXPECT_THAT(guess, testing::HasSubstr("priors"));
}

TEST_P(Heads, Scrfd) {
  const auto flattened = [&](const std::string& rows, std::int64_t columns) {
    return build.reshape(rows, {-1, columns});
  };
  Names outputs;
  for (const std::int64_t stride : {8, 16}) {
    outputs.push_back(sigmoid(flattened(table(stride, class_logits(), 2), GetParam())));
    outputs.push_back(flattened(table(stride, {1, 1, 2, 1}, 2), 4));
    outputs.push_back(flattened(table(stride, std::vector<float>(10), 2), 10));
  }
  expect_head(outputs, "scrfd", {0, 0, 16, 8}, 0.5F);
}

TEST_P(Heads, QueriesWithNoObjectLast) {
  std::vector<float> logits = class_logits();
  logits.push_back(2);
  expect_head({queries(logits), sigmoid(queries({0, 0, 0, 0}))}, "detr", {16, 8, 48, 24}, odds(-2));
}

TEST_P(Heads, QueriesWithASigmoidForEachClass) {
  expect_head({sigmoid(queries({0, 0, 0, 0})), queries(before_classes({}, -2))}, "detr", {16, 8, 48, 24}, odds(-2));
}

TEST_P(Heads, QueriesInOneTensor) {
  expect_head({build.concat({sigmoid(queries({0, 0, 0, 0})), sigmoid(queries(class_logits()))}, 2)}, "detr",
              {16, 8, 48, 24}, 0.5F);
}

TEST_P(Heads, QueriesBeforeATopKWhoseLogitsAreASum) {
  const std::string boxes =
      build.add("Mul", {sigmoid(queries({0, 0, 0, 0})), build.constant(Tensor::list<float>({8, 8, 64, 32}))});
  const std::string logits = build.add("Add", {queries(class_logits()), queries({-2})});
  build.add({"TopK", {build.reshape(sigmoid(logits), {1, -1}), build.integers({2})}, {"best", "places"}});
  const std::string rows = build.add("Div", {build.reshape("places", {-1}), build.integers({GetParam()})});
  const std::string labels = build.add("Mod", {"places", build.integers({GetParam()})});
  expect_head({labels, build.add("Gather", {boxes, rows}, {{"axis", 1}}), "best"}, "detr", {4, 4, 32, 16}, odds(-2));
}

TEST_P(Heads, BestClass) {
  const std::string scores = rows(sigmoid(flat(class_logits())));
  const std::string label = build.cast(build.add("ArgMax", {scores}, {{"axis", 2}}), DType::float32);
  expect_head({build.concat({rows(computed({2, 3, 20, 10})), build.reduce_max(scores, 2, true), label}, 2)},
              "best-class", {2, 3, 20, 10}, 0.5F);
}

TEST_P(Heads, Yolov8WithoutItsDecodeAndWithKeyPoints) {
  std::vector<float> bins(16);
  bins[1] = 30;
  std::vector<float> columns = before_classes(repeated(bins, 4), -4);
  columns.resize(columns.size() + 15);
  expect_head({map(8, columns), map(16, columns)}, "gfl", {0, 0, 12, 12}, odds(-4));
}

TEST_P(Heads, Fomo) {
  const std::string logits = build.transpose(map(8, before_classes({1})), {0, 2, 3, 1});
  expect_head({build.add("Softmax", {logits}, {{"axis", 3}})}, "fomo", {0, 0, 8, 8}, odds(-1));
}

TEST_P(Heads, OffsetsFromCornerPriors) {
  const std::string priors = build.constant(Tensor({1, 32, 4}, repeated({0.25F, 0.25F, 0.5F, 0.75F}, 32)));
  const std::string scores = build.add("Softmax", {table(8, before_classes({1}))}, {{"axis", 2}});
  expect_head({scores, table(8, {0.5F, 0, 0, -0.5F}), build.add("Identity", {priors})}, "st-ssd", {24, 8, 32, 16},
              odds(-1));
}

TEST_P(Heads, PlainFeaturesAreNoHead) {
  EXPECT_FALSE(
      make_detector(tiny.finish({flat(class_logits()), map(8, class_logits())}), std::nullopt, {}, warnings).head);
}

INSTANTIATE_TEST_SUITE_P(Classes, Heads, testing::Values(1, 4, 8));

using FaceHeads = Heads;

TEST_P(FaceHeads, MediaPipe) {
  expect_head({table(8, before_classes({})), table(8, {4, 2, 12, 10, 0, 0})}, "mediapipe", {2, 1, 14, 11}, 0.5F);
}

INSTANTIATE_TEST_SUITE_P(Classes, FaceHeads, testing::Values(1));

TEST(Preprocessing, FlagsOverruleVersion1Metadata) {
  TinyGraph tiny({1, 3, 32, 64});
  Graph graph = tiny.finish({tiny.conv("x", 3, 4)});
  const std::string version_1 =
      R"({"version": 1, "preprocess": {"order": "bgr", "mean": [1, 2, 3.5], "std": [4, 5, 6], "fit": "corner", "size": [64, 32]}})";
  graph.set_metadata("detquant", version_1);
  Warnings warnings;
  DetectorModel detector = make_detector(graph, std::nullopt, {}, warnings);
  const PreprocessChoice stored = settle(detector, {}, {}, Workers(), warnings);
  EXPECT_EQ(stored.preprocess, (Preprocess{true, {1, 2, 3.5}, {4, 5, 6}, Fit::corner, {64, 32}}));
  EXPECT_EQ(stored.source, "metadata");
  store_description(graph, stored.preprocess);
  EXPECT_EQ(graph.metadata_value("detquant"), version_1);

  const PreprocessChoice flagged = settle(detector, {.std = {255}, .fit = Fit::stretch}, {}, Workers(), warnings);
  EXPECT_EQ(flagged.preprocess, (Preprocess{true, {1, 2, 3.5}, {255, 255, 255}, Fit::stretch, {64, 32}}));
  EXPECT_EQ(flagged.source, "flags");
  EXPECT_EQ(refusal_of([&] { settle(detector, {.std = {0}}, {}, Workers(), warnings); }), "--std must be above 0");
  EXPECT_THAT(refusal_of([&] { settle(detector, {.mean = {0.485F}, .std = {0.229F}}, {}, Workers(), warnings); }),
              testing::HasSubstr("multiply both by 255"));
}

}  // namespace
}  // namespace detquant::fixtures

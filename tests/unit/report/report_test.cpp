#include "detquant/report.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

namespace detquant {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

PreprocessChoice choice() { return {{.size = {640, 480}}, "trial", false, "tried on 8 images: clear winner"}; }

QuantizeResult quantized() {
  return {.output = "m.int8.onnx",
          .model = "bytes",
          .passed = true,
          .head = HeadSummary{"yolov5", "YOLOv5", 80},
          .preprocess = choice(),
          .tail_nodes = 45,
          .calibration_images = 96,
          .check_images = 32,
          .runtime = "ONNX Runtime",
          .agreement = 93.14,
          .conf = 0.3F,
          .changes = {120, 4, 2},
          .worst_layers = {{"stem", 0.6}},
          .convolutions = 60,
          .integer_convolutions = 59,
          .integer_share = 0.98,
          .integer_confirmed = true,
          .speedup = 1.24,
          .size_ratio = 3.6,
          .warnings = {"few classes"}};
}

EvalResult evaluated() {
  const ModelScore first{"a.onnx",
                         choice(),
                         CocoFigures{.map = 28, .map50 = 45.5, .mar_large = 60},
                         {{0, "cat", 12, 30, 50}, {4, "", 1, 5, 9}}};
  ModelScore second = first;
  second.model = "b.onnx";
  second.difference = Interval{-0.2, -0.5, 0.1};
  return {.images = 9, .models = {first, second}};
}

TEST(Report, SummarisesQuantize) {
  EXPECT_EQ(to_text(quantized()),
            "Detector   YOLOv5 head, 80 classes; RGB, 0..1, letterbox to 640x480 (tried on 8 images: clear winner)\n"
            "Decode     45 nodes stay float\n"
            "Fitted     on 96 images\n"
            "Checked    on ONNX Runtime with 32 images: agreement 93.1\n"
            "           at conf 0.3 the float model has 120 detections: 4 missed, 2 extra\n"
            "           59 of 60 layers run as integers (98% of the multiply-adds)\n"
            "           1.2x as fast on this CPU, 3.6x smaller\n"
            "Wrote      m.int8.onnx\n"
            "Warning    few classes\n");
}

TEST(Report, GivesBadNewsPlainly) {
  QuantizeResult result = quantized();
  result.passed = false;
  result.verdict = "the model is damaged";
  result.speedup = 0.9;
  result.loss = MeasuredLoss{.points = {0.8, 0.2, 1.4}, .images = 50, .budget = 1};
  const std::string text = to_text(result);
  EXPECT_THAT(text, HasSubstr("FAILED     the model is damaged\n"));
  EXPECT_THAT(text, HasSubstr("stem  60%"));
  EXPECT_THAT(text, HasSubstr("no faster on this CPU"));
  EXPECT_THAT(text, HasSubstr("too few images to tell"));
}

TEST(Report, WritesQuantizeAsJson) {
  const Json json = Json::parse(to_json(quantized()));
  EXPECT_EQ(json.at("output"), "m.int8.onnx");
  EXPECT_EQ(json.at("agreement"), 93.14);
  EXPECT_EQ(json.at("conf"), 0.3);
  EXPECT_EQ(json.at("loss"), nullptr);
  EXPECT_EQ(json.at("warnings"), Json::array({"few classes"}));
  EXPECT_FALSE(json.contains("model"));
  EXPECT_EQ(json.at("preprocess"), Json::parse(R"({"order": "rgb", "mean": [0, 0, 0], "std": [255, 255, 255],
      "fit": "letterbox", "size": [640, 480], "source": "trial", "close_call": false,
      "evidence": "tried on 8 images: clear winner"})"));
}

TEST(Report, SummarisesEval) {
  EvalResult result = evaluated();
  EXPECT_THAT(to_text(result), HasSubstr("mAP 28.00, mAP50 45.50, mAP75 -"));
  EXPECT_THAT(to_text(result), HasSubstr("cat (12)     30.0  30.0    class 4 (1)   5.0   5.0\n"));
  EXPECT_THAT(to_text(result), HasSubstr("includes 0"));
  result.models[1].difference->high = -0.1;
  EXPECT_THAT(to_text(result), Not(HasSubstr("includes 0")));

  const Json model = Json::parse(to_json(result)).at("models").at(1);
  EXPECT_EQ(model.at("map50"), 45.5);
  EXPECT_EQ(model.at("mar_large"), 60);
  EXPECT_EQ(model.at("map_small"), nullptr);
  EXPECT_EQ(model.at("difference").at("low"), -0.5);
}

TEST(Report, NeverCallsAgreementMap) {
  const std::string text = to_text(EvalResult{.models = {{.model = "a.onnx"}, {.model = "b.onnx", .agreement = 91}}});
  EXPECT_THAT(text, HasSubstr("Agreement  91.0 with a.onnx"));
  EXPECT_THAT(text, Not(HasSubstr("mAP")));
}

TEST(Report, SumsTheOperatorsThatBenchDoesNotShow) {
  const BenchResult result{"ONNX Runtime", 1, {{"a.onnx", 10, 1, std::vector<OperatorTime>(10, {"Conv", 2, 1})}}};
  EXPECT_THAT(to_text(result), HasSubstr("the rest      6  3.00    30%\n"));
  EXPECT_EQ(Json::parse(to_json(result)).at("models").at(0).at("operators").size(), 10U);
}

TEST(Report, ShowsPortsAndTheTail) {
  const InspectResult result{.inputs = {{"images", "uint8", {"batch", 3}, 0.5, 128}}, .tail_nodes = {"Mul_1", "Add_2"}};
  EXPECT_THAT(to_text(result), HasSubstr("Input      images: uint8 [batch, 3], scale 0.5, zero point 128\n"));
  EXPECT_THAT(to_text(result), HasSubstr(R"(["Mul_1", "Add_2"])"));
  const Json json = Json::parse(to_json(result));
  EXPECT_EQ(json.at("inputs").at(0), Json::parse(R"({"name": "images", "dtype": "uint8", "shape": ["batch", 3],
      "scale": 0.5, "zero_point": 128, "layout": null, "value": null, "source": null})"));
  EXPECT_EQ(json.at("head"), nullptr);
}

TEST(Report, KeepsNamesAsText) {
  const InspectResult result{.model = "寝室 \"a\\b\"\x1B[2J\n\xC2\x9B\xFF"};
  EXPECT_THAT(to_text(result), HasSubstr(R"(寝室 "a\b"\x1b[2J\n\x9b\xff)"));
  EXPECT_EQ(Json::parse(to_json(result)).at("model"), "寝室 \"a\\b\"\x1B[2J\n\xC2\x9B\uFFFD");
  EXPECT_THAT(to_json(result), Not(HasSubstr("\xC2\x9B")));
}

}  // namespace
}  // namespace detquant

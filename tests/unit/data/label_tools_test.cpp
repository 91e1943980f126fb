// One cat at 10, 5, 30, 15 in a picture of 40x20, as each labelling tool saves it. The model has it as class 1.
#include "data/folder_fixture.hpp"
#include "data/labels/labels.hpp"

namespace detquant::fixtures {
namespace {

class LabelTools : public InFolder {
 protected:
  LabelTools() { put_images({"set/valid/images/a.png"}); }

  GroundTruths objects(const std::string& labels) {
    return read_labels(at(labels), images_in({at("set/valid/images")}), {2, {"dog", "cat"}}, {}, workers, warnings)
        .ground_truths.at(0);
  }
  void expect_cat(const std::string& labels) {
    const GroundTruths found = objects(labels);
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found[0].label, 1);
    EXPECT_THAT((std::vector{found[0].box.left, found[0].box.top, found[0].box.right, found[0].box.bottom}),
                testing::Pointwise(testing::DoubleNear(1e-4), {10, 5, 30, 15}));
  }
  std::string with_coco_box(const std::string& box) {
    std::string boxes;
    for (int copy = 0; copy < 12; ++copy)
      boxes += fmt::format(R"({}{{"image_id": 1, "category_id": 1, "bbox": [{}]}})", copy > 0 ? "," : "", box);
    return put("coco.json", R"({"images": [{"id": 1, "file_name": "a.png", "width": 40, "height": 20}],
        "categories": [{"id": 1, "name": "cat"}], "annotations": [)" +
                                boxes + "]}");
  }

  static constexpr const char* row_of_class_0 = "0 0.5 0.5 0.5 0.5\n";
};

TEST_F(LabelTools, RoboflowsCocoHasADummyCategory) {
  expect_cat(put("coco.json", R"({"images": [{"id": 0, "file_name": "a.png"}],
      "categories": [{"id": 0, "name": "pets"}, {"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
      "annotations": [{"image_id": 0, "category_id": "1", "bbox": [10, 5, 20, 10]}]})"));
}

TEST_F(LabelTools, LvisGivesOnlyAnAddress) {
  expect_cat(put("lvis.json", R"({"annotations": [{"image_id": 4, "category_id": 9, "bbox": [10, 5, 20, 10]}],
      "images": [{"id": 4, "coco_url": "val2017/a.png"}], "categories": [{"id": 9, "name": "cat"}]})"));
}

TEST_F(LabelTools, NamesAreFoundBesideAndAboveYoloFiles) {
  put("set/valid/labels/a.txt", row_of_class_0);
  for (const auto& [file, text] : {std::pair("set/valid/labels/_darknet.labels", "cat\ndog"),
                                   {"set/valid/obj.names", "cat\r\ndog\r\n"},
                                   {"set/data.yaml", "val: ../valid/images\nnames: [cat, dog]"}}) {
    SCOPED_TRACE(file);
    put(file, text);
    expect_cat("set/valid/labels");
    std::filesystem::remove(at(file));
  }
}

TEST_F(LabelTools, YoloFilesMayKeepTheExtensionAndRepeatRows) {
  put("labels/a.png.txt", "1 0.5 0.5 0.5 0.5\n1 0.5 0.5 0.5 0.5\n");
  expect_cat("labels");
}

TEST_F(LabelTools, LabelMeGivesAnyTwoCorners) {
  put("set/valid/images/a.json", R"({"imagePath": "a.png", "imageWidth": 40, "imageHeight": 20, "imageData": null,
      "shapes": [{"label": "cat", "shape_type": "rectangle", "points": [[30, 5], [10, 15]]},
                 {"label": "cat", "shape_type": "point", "points": [[1, 1]]}]})");
  expect_cat("set/valid/images");
}

TEST_F(LabelTools, LabelStudioGivesPercent) {
  expect_cat(put("tasks.json", R"([{"data": {"image": "/data/upload/1/0a1b2c3d-a.png"}, "annotations": [{"result": [
      {"type": "rectanglelabels", "original_width": 40, "original_height": 20,
       "value": {"x": 25, "y": 25, "width": 50, "height": 50, "rectanglelabels": ["cat"]}}]}]}])"));
}

TEST_F(LabelTools, CvatGivesOneXmlFile) {
  expect_cat(put("annotations.xml", R"(<annotations><image name="a.png" width="40" height="20">
      <box label="cat" xtl="10" ytl="5" xbr="30" ybr="15"/></image></annotations>)"));
}

TEST_F(LabelTools, PascalVocCountsPixelsFromOne) {
  put("voc/a.xml", R"(<annotation><object><name>cat</name>
      <bndbox><xmin>11</xmin><ymin>6</ymin><xmax>30</xmax><ymax>15</ymax></bndbox></object></annotation>)");
  expect_cat("voc");
}

TEST_F(LabelTools, CocoBoxesInAnotherFormAreRefused) {
  EXPECT_THAT(refusal_of([&] { objects(with_coco_box("20, 10, 38, 19")); }), testing::HasSubstr("two corners"));
  EXPECT_THAT(refusal_of([&] { objects(with_coco_box("0.2, 0.2, 0.5, 0.5")); }), testing::HasSubstr("fractions"));
}

TEST_F(LabelTools, AnotherFoldersLabelsAreNotTaken) {
  put("set/train/labels/a.txt", row_of_class_0);
  put_images({"set/train/images/a.png"});
  EXPECT_THAT(refusal_of([&] { objects("set"); }), testing::HasSubstr("match none of the images"));
}

}  // namespace
}  // namespace detquant::fixtures

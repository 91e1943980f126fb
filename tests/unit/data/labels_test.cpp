#include "data/labels.hpp"

#include "data/folder_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Labels : public InFolder {
 protected:
  LabelledImages read(const std::string& labels, std::optional<std::size_t> limit = {}) {
    warnings.clear();
    return read_labels(at(labels), find_images({at("images")}), classes, limit, workers, warnings);
  }
  std::string refusal(const std::string& labels) {
    return refusal_of([&] { read(labels); });
  }
  std::string coco(const std::string& images, const std::string& annotations) {
    put("coco.json",
        fmt::format(R"({{"images": [{}], "annotations": [{}], "categories": [{}]}})", images, annotations, categories));
    return "coco.json";
  }
  /// The class of each object, given one of every category in order of id.
  std::vector<int> classes_of(const std::vector<int>& ids) {
    std::string annotations;
    for (const int id : ids) {
      annotations += fmt::format(R"({}{{"image_id": 1, "category_id": {}, "bbox": [0, 0, 1, 1]}})",
                                 annotations.empty() ? "" : ",", id);
    }
    const LabelledImages labelled = read(coco(one_image, annotations));
    std::vector<int> labels;
    for (const Truth& truth : labelled.truths.at(0)) labels.push_back(truth.label);
    return labels;
  }

  void SetUp() override { put_images({"images/a.png"}); }

  ModelClasses classes{.count = 2};
  std::string categories = R"({"id": 7, "name": "dog"}, {"id": 3, "name": "cat"})";
  const std::string one_image = R"({"id": 1, "file_name": "a.png"})";
  const std::string one_object = R"({"image_id": 1, "category_id": 3, "bbox": [0, 0, 1, 1]})";
};

TEST_F(Labels, CocoGivesObjectsInOrderOfImageId) {
  put_images({"images/b.png"});
  coco(R"({"id": 10, "file_name": "a.png"}, {"id": 9, "file_name": "C:\\set\\b.png"})",
       R"({"id": 0, "image_id": 9, "category_id": 7, "bbox": [1, 2, 3, 4], "area": 5, "iscrowd": 0},
          {"image_id": 10, "category_id": 3, "bbox": [0, 0, 2, 3], "iscrowd": true})");
  const LabelledImages labelled = read("coco.json");
  EXPECT_EQ(names_of(labelled.images), (Names{"images/b.png", "images/a.png"}));
  EXPECT_THAT(labelled.truths[0], ElementsAre(FieldsAre(FieldsAre(1, 2, 4, 6), 1, 5, false)));
  EXPECT_THAT(labelled.truths[1], ElementsAre(FieldsAre(FieldsAre(0, 0, 2, 3), 0, 6, true)));
  EXPECT_EQ(labelled.class_names, (Names{"cat", "dog"}));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(names_of(read("coco.json", 1).images), Names{"images/b.png"});
}

TEST_F(Labels, CocoIdsMayBeStrings) {
  coco(R"({"id": "frame-1", "file_name": "a.png"})",
       R"({"image_id": "frame-1", "category_id": 7, "bbox": [0, 0, 1, 1]})");
  EXPECT_EQ(read("coco.json").truths.at(0).at(0).label, 1);
}

TEST_F(Labels, CocoNeedsNoUsableSizesOrNames) {
  categories = R"({"id": 3, "name": null}, {"id": 7})";
  const LabelledImages labelled = read(coco(R"({"id": 1, "file_name": "a.png", "width": "40"})", one_object));
  EXPECT_EQ(labelled.truths.at(0).at(0).label, 0);
  EXPECT_THAT(labelled.class_names, IsEmpty());
}

TEST_F(Labels, CocoWarnsOfWhatDoesNotMatch) {
  put_images({"images/extra.png"});
  read(coco(R"({"id": 1, "file_name": "a.png", "width": 20, "height": 40}, {"id": 2, "file_name": "lost.png"})",
            one_object));
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("extra.png"), HasSubstr("lost.png"), HasSubstr("40x20, labelled as 20x40")));
}

TEST_F(Labels, CocoIsRefusedWithTheCause) {
  EXPECT_THAT(refusal("lost.json"), HasSubstr("lost.json: cannot read it"));
  EXPECT_THAT(refusal(put("cut.json", "{\"images\": [")), HasSubstr("cut.json: expected COCO JSON"));
  EXPECT_THAT(refusal(put("results.json", "[]")), HasSubstr("no \"images\" list"));
  EXPECT_THAT(refusal(coco(one_image + "," + one_image, "")), HasSubstr("images[1]: the id 1 is used twice"));
  EXPECT_THAT(refusal(coco(R"({"id": 1, "file_name": "x.png"})", one_object)), HasSubstr("match none of the images"));
  EXPECT_THAT(refusal(coco(one_image, "")), HasSubstr("nothing to score"));
  EXPECT_THAT(refusal(coco(one_image, R"({"image_id": 1, "category_id": 4})")), HasSubstr("has no id 4"));
  EXPECT_THAT(refusal(coco(one_image, R"({"image_id": 1, "category_id": 3, "bbox": [1]})")),
              HasSubstr("coco.json: annotations[0]: \"bbox\" must be four numbers"));
}

TEST_F(Labels, CategoriesGoByNameWhereTheModelHasThem) {
  classes = {3, {"Dog", "bird", "cat"}};
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(2, 0));
  EXPECT_THAT(warnings, IsEmpty());
  classes = {1, {"dog"}};
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(0));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("no class for cat")));
}

TEST_F(Labels, CategoriesGoByIdOtherwise) {
  classes = {2, {"Katze", "Hund"}};
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(0, 1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("matched by their order")));
  classes = {.count = 5};
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(0, 1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("2 classes but the model has 5")));
  classes = {.count = 1};
  EXPECT_THAT(refusal("coco.json"), HasSubstr("2 classes but the model has only 1"));
}

TEST_F(Labels, AnUnusedParentCategoryTakesNoIndex) {
  categories += R"(, {"id": 0, "name": "pets"})";
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(0, 1));
}

TEST_F(Labels, YoloGivesBoxesPolygonsAndBackground) {
  put_images({"images/b.png", "images/c.png"});
  put("labels/a.txt",
      "\xEF\xBB\xBF"
      "1 0.5 0.5 0.5 5e-1\r\n\r\n0.0\t0.5 0 1 0.5 0.25 1\r\n");
  put("labels/b.txt", "");
  const LabelledImages labelled = read("labels");
  EXPECT_THAT(labelled.truths, ElementsAre(ElementsAre(FieldsAre(FieldsAre(10, 5, 30, 15), 1, 200, false),
                                                       FieldsAre(FieldsAre(10, 0, 40, 20), 0, 600, false)),
                                           IsEmpty(), IsEmpty()));
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("background"), HasSubstr("c.png"))));
}

TEST_F(Labels, YoloTellsLikeNamesApartByFolder) {
  put_images({"images/day/1.png", "images/dusk/1.png", "images/night/1.png"});
  put("labels/day/1.txt", "0 0.5 0.5 1 1");
  put("labels/night/1.txt", "1 0.5 0.5 1 1");
  const auto truths = read("labels").truths;
  EXPECT_EQ(truths.at(1).at(0).label, 0);
  EXPECT_THAT(truths.at(2), IsEmpty());
  EXPECT_EQ(truths.at(3).at(0).label, 1);
  put("flat/1.txt", "0 0.5 0.5 1 1");
  EXPECT_THAT(refusal("flat"), HasSubstr("could belong to"));
}

TEST_F(Labels, YoloTakesNamesFromClassesFile) {
  put("labels/a.txt", "0 0.5 0.5 1 1");
  put("labels/classes.txt", "cat\r\ndog\r\n");
  EXPECT_EQ(read("labels").class_names, (Names{"cat", "dog"}));
  classes.names = {"dog", "cat"};
  EXPECT_EQ(read("labels").truths.at(0).at(0).label, 1);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Labels, YoloIsRefusedWithTheLineAndTheCause) {
  put("other/x.txt", "");
  EXPECT_THAT(refusal("other"), HasSubstr("match none of the images"));
  EXPECT_THAT(refusal("images"), HasSubstr("no YOLO label files"));
  const std::pair<std::string, std::string> cases[] = {{"2 0.5 0.5 1 1", "class 2 is out of range"},
                                                       {"0.5 0.5 0.5 1 1", "whole number"},
                                                       {"0 20 10 8 8", "not pixels"},
                                                       {"0 0.5 0.5 1 1 0.9", "there are 5"},
                                                       {"0 0,5 0,5 1 1", "\"0,5\" is not a number"},
                                                       {"0 nan 0.5 1 1", "not a number"},
                                                       {"0 0.5 0.5 -0.1 1", "negative size"}};
  for (const auto& [row, cause] : cases) {
    put("labels/a.txt", "0 0.5 0.5 1 1\r\n" + row);
    EXPECT_THAT(refusal("labels"), AllOf(HasSubstr("a.txt: line 2: "), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace detquant::fixtures

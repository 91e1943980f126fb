#include "data/labels/labels.hpp"

#include "data/folder_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// With no key points and no mask.
auto is_object(const auto& box, int label, double area, bool crowd) {
  return FieldsAre(box, label, area, crowd, testing::IsEmpty(), testing::IsNull(), testing::Eq(std::nullopt),
                   testing::Eq(std::nullopt));
}

class Labels : public InFolder {
 protected:
  LabelledImages read(const std::string& labels, std::optional<std::size_t> limit = {}) {
    warnings.clear();
    return read_labels(at(labels), images_in({at("images")}), classes, limit, workers, warnings);
  }
  std::string refusal(const std::string& labels) {
    return refusal_of([&] { read(labels); });
  }
  std::string coco(const std::string& images, const std::string& annotations) {
    put("coco.json",
        fmt::format(R"({{"images": [{}], "annotations": [{}], "categories": [{}]}})", images, annotations, categories));
    return "coco.json";
  }
  void put_voc(const std::string& name, const Names& objects) const {
    std::string text = "<annotation>";
    for (const std::string& object : objects) {
      text += fmt::format("<object><name>{}</name>{}</object>", object, voc_box);
    }
    put(name, text + "</annotation>");
  }
  std::vector<int> first_classes(const std::string& labels) {
    const LabelledImages labelled = read(labels);
    std::vector<int> found;
    for (const GroundTruth& truth : labelled.ground_truths.at(0)) found.push_back(truth.label);
    return found;
  }
  Box only_box(const std::string& labels) { return read(labels).ground_truths.at(0).at(0).box; }
  /// The class of each object, given one of every category in order of id.
  std::vector<int> classes_of(const std::vector<int>& ids) {
    std::string annotations;
    for (const int id : ids) {
      annotations += fmt::format(R"({}{{"image_id": 1, "category_id": {}, "bbox": [0, 0, 1, 1]}})",
                                 annotations.empty() ? "" : ",", id);
    }
    return first_classes(coco(one_image, annotations));
  }

  void SetUp() override { put_images({"images/a.png"}); }

  ModelClasses classes{.count = 2};
  std::string categories = R"({"id": 7, "name": "dog"}, {"id": 3, "name": "cat"})";
  const std::string one_image = R"({"id": 1, "file_name": "a.png"})";
  const std::string one_object = R"({"image_id": 1, "category_id": 3, "bbox": [0, 0, 1, 1]})";
  const std::string voc_box = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>4</xmax><ymax>6</ymax></bndbox>";
};

TEST_F(Labels, CocoGivesObjectsInOrderOfImageId) {
  put_images({"images/b.png"});
  coco(R"({"id": 10, "file_name": "a.png"}, {"id": 9, "file_name": "C:\\set\\b.png"})",
       R"({"id": 0, "image_id": 9, "category_id": 7, "bbox": [1, 2, 3, 4], "area": 5, "iscrowd": 0},
          {"image_id": 10, "category_id": 3, "bbox": [0, 0, 2, 3], "iscrowd": true})");
  const LabelledImages labelled = read("coco.json");
  EXPECT_EQ(names_of(labelled.images), (Names{"images/b.png", "images/a.png"}));
  EXPECT_THAT(labelled.ground_truths[0], ElementsAre(is_object(FieldsAre(1, 2, 4, 6), 1, 5, false)));
  EXPECT_THAT(labelled.ground_truths[1], ElementsAre(is_object(FieldsAre(0, 0, 2, 3), 0, 6, true)));
  EXPECT_EQ(labelled.class_names, (Names{"cat", "dog"}));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(names_of(read("coco.json", 1).images), Names{"images/b.png"});
}

TEST_F(Labels, CocoIdsMayBeStrings) {
  coco(R"({"id": "frame-1", "file_name": "a.png"})",
       R"({"image_id": "frame-1", "category_id": 7, "bbox": [0, 0, 1, 1]})");
  EXPECT_EQ(read("coco.json").ground_truths.at(0).at(0).label, 1);
}

TEST_F(Labels, CocoNeedsNoUsableSizesOrNames) {
  categories = R"({"id": 3, "name": null}, {"id": 7})";
  const LabelledImages labelled = read(coco(R"({"id": 1, "file_name": "a.png", "width": "40"})", one_object));
  EXPECT_EQ(labelled.ground_truths.at(0).at(0).label, 0);
  EXPECT_THAT(labelled.class_names, IsEmpty());
}

TEST_F(Labels, CocoWarnsOfWhatDoesNotMatch) {
  put_images({"images/extra.png"});
  read(coco(R"({"id": 1, "file_name": "a.png", "width": 80, "height": 40}, {"id": 2, "file_name": "lost.png"})",
            R"({"image_id": 1, "category_id": 3, "bbox": [0, 0, 8, 4]})"));
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("extra.png"), HasSubstr("lost.png"), HasSubstr("40x20, labelled as 80x40")));
  EXPECT_THAT(only_box("coco.json"), FieldsAre(0, 0, 4, 2));
  EXPECT_THAT(refusal(coco(R"({"id": 1, "file_name": "a.png", "width": 20, "height": 40})", one_object)),
              HasSubstr("turned, cropped or stretched"));
}

TEST_F(Labels, CocoIsRefusedWithTheCause) {
  EXPECT_THAT(refusal("lost.json"), HasSubstr("lost.json: cannot read it"));
  EXPECT_THAT(refusal(put("cut.json", "{\"images\": [")), HasSubstr("cut.json: expected COCO JSON"));
  EXPECT_THAT(refusal(put("results.json", "[]")), HasSubstr("no \"images\" list"));
  EXPECT_THAT(refusal(coco(one_image + "," + one_image, "")), HasSubstr("images[1]: the id 1 is used twice"));
  EXPECT_THAT(refusal(coco(R"({"id": 1, "file_name": "x.png"})", one_object)), HasSubstr("match none of the images"));
  EXPECT_THAT(refusal(coco(one_image, "")), HasSubstr("nothing to score"));
  EXPECT_THAT(refusal(coco(one_image, R"({"image_id": 1, "category_id": 4, "bbox": [0, 0, 1, 1]})")),
              HasSubstr("has no id 4"));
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

TEST_F(Labels, OneOtherNameGoesByOrderOnlyIfTheRestDo) {
  classes = {2, {"cat", "hound"}};
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(0, 1));
  classes = {2, {"hound", "cat"}};
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("no class for dog")));
}

TEST_F(Labels, NamesMatchWhateverSeparatesTheirWords) {
  categories = R"({"id": 3, "name": "hot\u00a0dog"}, {"id": 7, "name": " Stop_Sign "})";
  classes = {2, {"stop sign", "hot dog"}};
  EXPECT_THAT(classes_of({3, 7}), ElementsAre(1, 0));
  EXPECT_THAT(warnings, IsEmpty());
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

TEST_F(Labels, APartOfCocoKeepsItsIds) {
  categories = R"({"id": 1, "name": "person"}, {"id": 18, "name": "dog"}, {"id": 90, "name": "toothbrush"})";
  for (const auto& [count, expected] : {std::pair{80, std::vector{0, 16, 79}}, {90, {0, 17, 89}}, {91, {1, 18, 90}}}) {
    classes = {.count = count};
    EXPECT_EQ(classes_of({1, 18, 90}), expected);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("matched by id")));
  }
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
  EXPECT_THAT(labelled.ground_truths, ElementsAre(ElementsAre(is_object(FieldsAre(10, 5, 30, 15), 1, 200, false),
                                                              is_object(FieldsAre(10, 0, 40, 20), 0, 600, false)),
                                                  IsEmpty(), IsEmpty()));
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("background"), HasSubstr("c.png"))));
}

TEST_F(Labels, YoloTellsLikeNamesApartByFolder) {
  put_images({"images/day/1.png", "images/dusk/1.png", "images/night/1.png"});
  put("labels/day/1.txt", "0 0.5 0.5 1 1");
  put("labels/night/1.txt", "1 0.5 0.5 1 1");
  const auto ground_truths = read("labels").ground_truths;
  EXPECT_EQ(ground_truths.at(1).at(0).label, 0);
  EXPECT_THAT(ground_truths.at(2), IsEmpty());
  EXPECT_EQ(ground_truths.at(3).at(0).label, 1);
  put("flat/1.txt", "0 0.5 0.5 1 1");
  EXPECT_THAT(refusal("flat"), HasSubstr("could belong to"));
}

TEST_F(Labels, YoloTakesNamesFromClassesFile) {
  put("labels/a.txt", "0 0.5 0.5 1 1");
  put("labels/classes.txt", "cat\r\ndog\r\n");
  EXPECT_EQ(read("labels").class_names, (Names{"cat", "dog"}));
  classes.names = {"dog", "cat"};
  EXPECT_EQ(read("labels").ground_truths.at(0).at(0).label, 1);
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

TEST_F(Labels, YoloPosesGiveTheirBox) {
  put("labels/a.txt", "0 0.5 0.5 0.5 0.5 0.4 0.4 2 0 0 0");
  EXPECT_THAT(only_box("labels"), FieldsAre(10, 5, 30, 15));
  put("labels/a.txt", "0 0.5 0.5 0.5 0.5 0.4 0.4 0.6 0.7");
  EXPECT_THAT(refusal("labels"), HasSubstr("could be polygons, or boxes with keypoints"));
  EXPECT_THAT(only_box(put("data.yaml", "kpt_shape: [2, 2]")), FieldsAre(10, 5, 30, 15));
  EXPECT_THAT(only_box(put("data.yaml", "nc: 2")), FieldsAre(16, 8, 24, 14));
  EXPECT_THAT(refusal(put("data.yaml", "kpt_shape: [17, 3]")), HasSubstr("51 numbers for its keypoints"));
  EXPECT_THAT(refusal(put("data.yaml", "kpt_shape: 17")), HasSubstr("\"kpt_shape\" must be"));
}

TEST_F(Labels, YoloOrientedBoxesGiveTheirBounds) {
  put("labels/a.txt", "0 0.5 0.25 0.75 0.5 0.5 0.75 0.25 0.5");
  put_images({"images/b.png"});
  put("labels/b.txt", "0 0.4 0.4 0.6 0.4 0.6 0.6 0.4 0.6");
  EXPECT_THAT(only_box("labels"), FieldsAre(10, 5, 30, 15));
  put("labels/a.txt", "");
  EXPECT_THAT(read("labels").ground_truths.at(1).at(0).box, FieldsAre(16, 8, 24, 12));
}

TEST_F(Labels, ADataYamlFindsTheLabelsAndNamesTheClasses) {
  put("data.yaml", "names: [dog, cat]");
  EXPECT_THAT(refusal("data.yaml"), AllOf(HasSubstr("none of the images has a label file"), HasSubstr("labels/a.txt")));
  put("labels/a.txt", "0 0.5 0.5 1 1");
  EXPECT_EQ(read("data.yaml").class_names, (Names{"dog", "cat"}));
  classes.names = {"cat", "dog"};
  EXPECT_THAT(first_classes("data.yaml"), ElementsAre(1));
  put("labels/a.txt", "2 0.5 0.5 1 1");
  EXPECT_THAT(refusal("data.yaml"), HasSubstr("data.yaml has classes 0 to 1"));
  EXPECT_EQ(labels_for({at("data.yaml")}, {}), at("data.yaml"));
  EXPECT_EQ(labels_for({at("data.yaml")}, "other"), "other");
  EXPECT_EQ(labels_for({at("images")}, {}), "");
}

TEST_F(Labels, VocGivesObjectsButNotTheirParts) {
  classes.names = {"cat", "dining table"};
  put("voc/ImageSets/val.txt", "a");
  put("voc/Annotations/a.XML",
      fmt::format("\xEF\xBB\xBF<?xml version=\"1.0\"?>\r\n<Annotation>"
                  "<size><width>40</width><height>20</height></size>"
                  "<object><part><name>paw</name>{0}</part><name>\r\n Cat </name><difficult>1</difficult>{0}</object>"
                  "<OBJECT><name>diningtable</name><bndbox><xmax>9.5</xmax><ymax>2</ymax><xmin> 0 "
                  "</xmin><ymin>0</ymin></bndbox>"
                  "</OBJECT></Annotation>",
                  voc_box));
  EXPECT_THAT(read("voc").ground_truths.at(0), ElementsAre(is_object(FieldsAre(1, 2, 4, 6), 0, 12, true),
                                                           is_object(FieldsAre(0, 0, 9.5, 2), 1, 19, false)));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(Labels, VocClassesComeFromClassesFileOrTheAlphabet) {
  put_voc("images/a.xml", {"dog", "cat"});
  EXPECT_THAT(first_classes("images"), ElementsAre(1, 0));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("alphabetical order")));
  classes = {.count = 3};
  EXPECT_THAT(refusal("images"), HasSubstr("nothing says which of the model's 3 classes are dog, cat"));
  put("images/classes.txt", "dog\nbird\ncat\n");
  EXPECT_THAT(first_classes("images"), ElementsAre(0, 2));
  EXPECT_THAT(warnings, IsEmpty());
  put_voc("images/a.xml", {"fox"});
  EXPECT_THAT(refusal("images"), HasSubstr("the class \"fox\" is not in"));
}

TEST_F(Labels, VocIsRefusedWithTheCause) {
  const auto with_box = [](const std::string& corners) {
    return fmt::format("<annotation><object><name>cat</name><bndbox>{}</bndbox></object></annotation>", corners);
  };
  const std::pair<std::string, std::string> cases[] = {
      {"<annotation>", "not valid XML"},
      {"<annotations/>", "but it holds <annotations>"},
      {with_box(""), "object 1: it has no <xmin>"},
      {with_box("<xmin>1,5</xmin>"), "<xmin> must be a number, not \"1,5\""},
      {with_box("<xmin>5</xmin><ymin>0</ymin><xmax>1</xmax><ymax>1</ymax>"), "negative size"}};
  for (const auto& [text, cause] : cases) {
    put("voc/a.xml", text);
    EXPECT_THAT(refusal("voc"), AllOf(HasSubstr("a.xml: "), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace detquant::fixtures

#include "data/labels/labels.hpp"

#include <cmath>

#include "data/image_files.hpp"
#include "data/labels/class_names.hpp"
#include "data/labels/coco_results.hpp"
#include "fuzz/targets/target.hpp"

namespace detquant::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr const char* yolo_rows = "0 0.5 0.5 0.2 0.2\r\n1 0.1 0.1 0.9 0.1 0.5 0.8 # polygon\n";
constexpr const char* voc_text =
    "<annotation><size><width>4</width><height>2</height></size><object><name>cat</name><difficult>0</difficult>"
    "<bndbox><xmin>1</xmin><ymin>0</ymin><xmax>3</xmax><ymax>2</ymax></bndbox></object></annotation>";
constexpr const char* coco_text =
    R"({"images": [{"id": 1, "file_name": "val\\a.png", "width": 4, "height": 2}, {"id": "b", "file_name": "b.png"}],)"
    R"("categories": [{"id": 1, "name": "cat"}, {"id": "2", "name": "Big_Dog"}], "annotations": [)"
    R"({"image_id": 1, "category_id": 1, "bbox": [0, 0, 2, 1.5], "area": 3, "iscrowd": false}]})";
constexpr const char* label_studio_text =
    R"([{"data": {"image": "a.png"}, "annotations": [{"result": [{"type": "polygonlabels", "original_width": 4,)"
    R"("original_height": 2, "value": {"points": [[1, 1], [90, 80]], "polygonlabels": ["cat"]}}]}]}])";

void score_against(const fs::path& labels, const fs::path& folder, const ModelClasses& classes) {
  const fs::path image = folder / "set/images/a.png";
  if (!fs::exists(image)) put_file(image, encode(fixtures::Png{.width = 4, .height = 2}));
  Warnings warnings;
  const LabelledImages read = read_labels(labels, {image}, classes, std::nullopt, Workers({.threads = 1}), warnings);
  for (const GroundTruth& truth : read.ground_truths.at(0)) {
    if (truth.label < 0 || truth.label >= classes.count) throw std::logic_error("an object has no class of the model");
    if (!std::isfinite(truth.box.area())) throw std::logic_error("a box has no finite area");
  }
}

/// The first byte says what the rest is, and the second what the model knows of its classes.
void read_label_file(const std::string& bytes, const fs::path& folder) {
  if (bytes.size() < 2) return;
  const std::array<ModelClasses, 4> models{{{2, {"cat", "big dog"}}, {2, {}}, {80, {}}, {1, {"cat"}}}};
  const ModelClasses& classes = models[static_cast<unsigned char>(bytes[1]) % models.size()];
  const auto put = [&](const char* name) { return put_file(folder / name, bytes.substr(2)); };
  switch (bytes[0]) {
    case 'c':
      return score_against(put("coco.json"), folder, classes);
    case 'y':
      return score_against(put("yolo/a.txt").parent_path(), folder, classes);
    case 'v':
      return score_against(put("voc/a.xml").parent_path(), folder, classes);
    case 'm':
      return score_against(put("labelme/a.json").parent_path(), folder, classes);
    case 'x':
      return score_against(put("cvat.xml"), folder, classes);
    case 'd':
      put_file(folder / "set/labels/a.txt", "0 0.5 0.5 0.2 0.2\n");
      return score_against(put("set/data.yaml"), folder, classes);
    case 'n':
      put_file(folder / "named/a.xml", voc_text);
      read_class_names(put("named/classes.txt"));
      return score_against(folder / "named", folder, classes);
    default:
      results_for(read_coco_results(put("results.json")), folder / "a.png", {});
  }
}

}  // namespace

Target labels_target() {
  return {"labels",
          {std::string("c0") + coco_text, std::string("y0") + yolo_rows, "y10 0.5 0.5 0.4 0.4 0.5 0.5 2 0.4 0.4 1\n",
           std::string("v0") + voc_text, "d0path: ../set\ntrain: [a, &b b]\nval: *b\nnames:\n  0: cat\n  1: null\n",
           "d1names: [cat, 'dog']\nkpt_shape: [2, 3]\n", "n0cat\nbig\xC2\xA0 dog\n",
           R"(m0{"shapes": [{"label": "cat", "shape_type": "circle", "points": [[1, 1], [2, 1]]}], "imageWidth": 4})",
           R"(x0<annotations><image name="a.png"><polygon label="cat" points="0,0;3,1;1,2"/></image></annotations>)",
           std::string("c0") + label_studio_text,
           R"(r0[{"image_id": "0001.0", "category_id": 1, "bbox": [0, "1", 2, 3], "score": 0.5}])"},
          read_label_file};
}

}  // namespace detquant::fuzz

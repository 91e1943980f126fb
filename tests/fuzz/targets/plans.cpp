// Plans, and the other YAML that a user edits: descriptions.
#include "detector/description/description.hpp"
#include "fuzz/targets/target.hpp"
#include "quant/plan.hpp"

namespace detquant::fuzz {
namespace {

constexpr const char* description_text = R"(#description
version: 1
preprocess: {order: bgr, mean: [1, 2, 3], std: 255, fit: letterbox, size: [64, 32]}
head:
  family: raw-darknet
  strides: [8, 16]
  anchors: [[1, 2], [3, 4]]
  scale_x_y: [1, 1.05]
  new_coords: false
  boxes: cxcywh
  normalised: true
classes:
  - cat
  - "null"
)";

void read_plan_or_description(const std::string& bytes, const std::filesystem::path& folder) {
  if (bytes.starts_with("#d")) {
    parse_description(bytes, folder / "model.yaml");
  } else {
    to_yaml(read_plan(put_file(folder / "plan.yaml", bytes)));
  }
}

}  // namespace

Target plans_target() {
  return {"plans",
          {"version: 1\nlayers:\n  \"/a\": {precision: int8-gated, reason: \"fast\"}\n  b: FLOAT\n"
           "ranges:\n  x: &same [-0.5, 12.5]\n  y: *same\n",
           description_text},
          read_plan_or_description};
}

}  // namespace detquant::fuzz

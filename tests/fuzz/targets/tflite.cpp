#include "formats/tflite/tflite.hpp"

#include "formats/tflite/read/reader.hpp"
#include "fuzz/targets/target.hpp"
#include "fuzz/targets/tflite_sketch.hpp"
#include "fuzz/targets/zip.hpp"

namespace detquant::fuzz {
namespace {

/// At least one for each rule of the reader.
// NOLINTBEGIN(bugprone-suspicious-missing-comma): a sketch of several operators takes several lines.
constexpr const char* builtin_sketches[] = {
    "PAD s1,4,4,2 i4,2=0,0,1,1,1,1,0,0 > s1,6,6,2\n"
    "CONV_2D @2 c2,3,3,2=1 i2=0 > s1,4,4,2 padding:1 stride_w:1 stride_h:1 fused_activation_function:3\nRESHAPE @5 > "
    "s1,16,2",
    "DEQUANTIZE h1,3,3,2=1 > f1,3,3,2\n"
    "DEPTHWISE_CONV_2D f1,4,4,2 @1 - > f1,2,2,2 stride_w:2 stride_h:2 dilation_w_factor:2\nMUL @3 f2 > f1,2,2,2",
    "TRANSPOSE_CONV i4=1,4,4,2 f2,2,2,2=1 f1,2,2,2 f2=0 > f1,4,4,2 stride_w:2 stride_h:2",
    "MAX_POOL_2D u1,4,4,2 > u1,2,2,2 stride_w:2 stride_h:2 filter_width:2 filter_height:2\nMEAN @1 i2=1,2 > u1,1,1,2 "
    "keep_dims:1",
    "RESIZE_NEAREST_NEIGHBOR f1,2,2,4 i2=4 > f1,4,4,4 half_pixel_centers:1\nDEPTH_TO_SPACE @2 > f1,8,8,1 block_size:2",
    "FULLY_CONNECTED s1,2,3 c4,3=1 i4=0 > s1,2,4 fused_activation_function:1\nSOFTMAX @3 > s1,2,4 beta:2",
    "BATCH_MATMUL f1,2,3 f1,4,3 > f1,2,4 adj_y:1\nGELU @2 > f1,2,4 approximate:1",
    "TRANSPOSE f1,2,3 i3=0,2,1 > f1,3,2\nSLICE @2 l3=0,1,0 l3=1,2,2 > f1,2,2",
    "STRIDED_SLICE f2,4,3 l3=0,1,0 l3=1,3,3 l3=1 > f2,3 shrink_axis_mask:1 begin_mask:4 end_mask:4",
    "SPLIT i=1 f1,4 > f1,2 f1,2\nCONCATENATION @3 @2 f1,1=0 > f1,5 axis:-1",
    "SPLIT_V f1,4 i2=1,3 i=1 > f1,1 f1,3",
    "UNPACK u2,3 > u3 u3\nPACK @1 @2 > u3,2 axis:1",
    "MIRROR_PAD f2,3 i2,2=1 > f4,5 mode:1\nPADV2 @2 l2,2=1 f=1 > f6,7",
    "TILE f1,2 i2=2,1 > f2,2\nBROADCAST_TO @2 i3=2 > f2,2,2\nSUM @4 i1=0 > f2,2",
    "SHAPE f2,3 > i2\nFLOOR_DIV @1 i2 > i2\nCAST @3 > f2\nFLOOR_MOD @4 f=2 > f2\nQUANTIZE @6 > s2",
    "LESS f2,3 f3=1 > b2,3\nSELECT_V2 @2 @0 f=0 > f2,3\nARG_MAX @4 i=1 > l2",
    "TOPK_V2 f1,5 i=2 > f1,2 i1,2\nGATHER @0 @3 > f1,2 axis:1 batch_dims:1",
    "GATHER f3,4 i2=0,1 > f2,4\nGATHER_ND @2 i1,1=0 > f1,4",
    "NON_MAX_SUPPRESSION_V5 f5,4 f5 i=3 f=1 f=0 f=0 > i3 f3 i"};
// NOLINTEND(bugprone-suspicious-missing-comma)

constexpr const char* custom_sketch =
    "TFLite_Detection_PostProcess u1,5,4 u1,5,3 f5,4=1 > f f f f max_detections:3 num_classes:2 use_regular_nms:1 "
    "y_scale:10 x_scale:10 h_scale:5 w_scale:5 nms_score_threshold:0.1 nms_iou_threshold:0.6";

void read_tflite_or_sketch(const std::string& bytes, const std::filesystem::path& folder) {
  const std::string label = folder / "a.tflite";
  if (is_tflite(bytes)) {
    read_tflite(bytes, label);
  } else {
    tflite::Reader(sketched_model(bytes), label, bytes.size()).read();
  }
}

}  // namespace

Target tflite_target() {
  Target target{"tflite", {custom_sketch}, read_tflite_or_sketch};
  for (const char* sketch : builtin_sketches)
    target.seeds.insert(target.seeds.end(), {sketch, serialise(sketched_model(sketch))});
  tflite::Model described = sketched_model("RELU f2 > f2");
  described.metadata = {{"detquant", "{}"}};
  const std::string packed =
      zip_of({{"labels.txt", "cat\r\ndog"}, {"temp_meta.txt", "{'imgsz': [8, 8], 'a': b}"}}, true);
  target.seeds.push_back(serialise(described) + packed);
  return target;
}

}  // namespace detquant::fuzz

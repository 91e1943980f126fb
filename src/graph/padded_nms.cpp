#include "graph/padded_nms.hpp"

#include "graph/permute.hpp"

namespace detquant {
namespace {

/// Each row that NonMaxSuppression gives is an image, a class and a box.
constexpr std::int64_t box_column = 2;

}  // namespace

PaddedNms add_padded_nms(Builder& builder, const std::string& boxes, const std::string& scores, std::int64_t most,
                         float iou, float lowest) {
  const auto setting = [&](float value) { return builder.constant(Tensor::list<float>({value})); };
  const std::string chosen =
      builder.add("NonMaxSuppression", {boxes, scores, builder.integers({most}), setting(iou), setting(lowest)});
  const std::string survivors =
      builder.add("Gather", {chosen, builder.constant(Tensor::scalar(box_column))}, {{"axis", 1}});
  return {builder.slice(builder.concat({survivors, builder.integers(Ints(most))}, 0), 0, 0, most),
          builder.add("Shape", {survivors})};
}

std::string survivor_mask(Builder& builder, const PaddedNms& nms, std::int64_t most) {
  return builder.cast(builder.add("Less", {builder.integers(arange(0, most)), nms.count}), DType::float32);
}

std::optional<PaddedNms> find_padded_nms(const Graph& graph, const Links& links, const Node& nms) {
  const Node* column = nms.is("NonMaxSuppression") ? links.sole_reader(nms.output()) : nullptr;
  if (!column || !column->is("Gather") || column->integer("axis", 0) != 1 ||
      graph.scalar_input(*column, 1) != box_column || links.is_output(column->output()) ||
      nms.integer("center_point_box", 0) != 0)
    return std::nullopt;
  const auto most = static_cast<std::int64_t>(graph.scalar_input(nms, 2).value_or(0));
  PaddedNms found;
  for (const Node* reader : links.readers(column->output())) {
    std::string& result = reader->is("Shape") ? found.count : found.indices;
    const Tensor* zeros =
        reader->is("Concat") && reader->inputs.size() == 2 ? graph.constant_input(*reader, 1) : nullptr;
    const Node* cut = zeros && zeros->size() == most && zeros->integers() == Ints(most)
                          ? links.sole_reader(reader->output())
                          : nullptr;
    const bool is_padded =
        cut && cut->is("Slice") && graph.scalar_input(*cut, 1) == 0.F && graph.scalar_input(*cut, 2) == most;
    if (!result.empty() || (!reader->is("Shape") && !is_padded)) return std::nullopt;
    result = (is_padded ? cut : reader)->output();
  }
  return found.indices.empty() ? std::nullopt : std::optional(found);
}

}  // namespace detquant

#include <numeric>
#include <ranges>

#include "detector/postprocess/postprocessor.hpp"
#include "export/nms_nodes.hpp"

namespace detquant {

std::int64_t CarriedColumns::width() const {
  const auto each = std::views::values(widths);
  return std::accumulate(each.begin(), each.end(), std::int64_t{0});
}

std::pair<CarriedColumns, std::optional<NewOutput>> add_extra_columns(Decoder& decoder, const DetectorModel& detector,
                                                                      const Reading& reading) {
  if (!reading.extras) return {};
  const std::map<Extra, Shape> shapes = DecodeGraph(detector, reading).extra_shapes(detector);
  CarriedColumns carried;
  std::optional<NewOutput> prototypes;
  Names parts;
  for (const auto& [kind, tensor] : reading.extras(decoder)) {
    const Shape& shape = shapes.at(kind);
    if (kind == Extra::prototypes) {
      prototypes = {name_of(kind), tensor, DType::float32, {shape.begin() + 1, shape.end()}};
    } else {
      parts.push_back(tensor);
      carried.widths[kind] = shape.back();
    }
  }
  carried.rows = parts.size() == 1 ? parts.front() : decoder.join(parts);
  return {carried, prototypes};
}

std::vector<NewOutput> extra_outputs(Builder& builder, const CarriedColumns& carried, const std::string& rows,
                                     std::optional<std::int64_t> count) {
  std::vector<NewOutput> outputs;
  for (std::int64_t first = 0; const auto& [kind, width] : carried.widths) {
    Shape shape = kind == Extra::keypoints ? Shape{width / 3, 3} : Shape{width};
    if (count) shape.insert(shape.begin(), *count);
    Shape whole = shape;
    whole.insert(whole.begin(), -1);
    const std::string own = carried.widths.size() == 1 ? rows : builder.slice(rows, -1, first, first + width);
    outputs.push_back({name_of(kind), builder.reshape(own, whole), DType::float32, shape});
    first += width;
  }
  return outputs;
}

std::vector<NewOutput> NmsRequest::with_extras(std::vector<NewOutput> outputs, const std::string& rows) const {
  const auto count = format == Nms::flat ? std::nullopt : std::optional<std::int64_t>(options.max_det);
  std::ranges::move(extra_outputs(decoder.build, carried, rows, count), std::back_inserter(outputs));
  return outputs;
}

}  // namespace detquant

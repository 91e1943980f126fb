// One feature map whose channels are objectness, a raw centre and size, and a softmax over the classes.
#include "detector/conventions.hpp"
#include "detector/heads/rows.hpp"

namespace detquant {

std::optional<Head> recognise_fastestdet(const Tail& tail) {
  const std::string output = tail.graph().outputs.front().name;
  const Shape shape = tail.shape(output);
  if (shape.size() != 4) return std::nullopt;
  const std::vector<Column> columns = tail.columns(output, 1);
  const std::int64_t classes = run_of(columns, 5, Column::Kind::softmax);
  if (classes == 0 || columns[0].kind != Column::Kind::sigmoid || run_of(columns, 1, Column::Kind::raw) != 4)
    return std::nullopt;

  const auto decode = [output, shape, classes, input = tail.input()](Builder& builder) {
    const Size grid{static_cast<int>(shape[3]), static_cast<int>(shape[2])};
    const std::string all = builder.transpose(builder.reshape(as_floats(builder, output), {0, 0, -1}), {0, 2, 1});
    const auto times = [&](const std::string& tensor, float across, float down) {
      return builder.add("Mul", {tensor, builder.constant(Tensor::list<float>({across, down}))});
    };
    const auto power = [&](std::int64_t begin, std::int64_t end, float exponent) {
      return builder.add("Pow", {builder.add("Relu", {take(builder, all, begin, end)}), builder.scalar(exponent)});
    };
    const auto width = static_cast<float>(input.width);
    const auto height = static_cast<float>(input.height);
    const std::string cells =
        builder.add("Add", {builder.add("Tanh", {take(builder, all, 1, 3)}), cell_places(builder, {grid}, 0)});
    const std::string sizes = times(builder.add("Sigmoid", {take(builder, all, 3, 5)}), width, height);
    return Decoded{corners(builder, times(cells, width / grid.width, height / grid.height), sizes),
                   builder.add("Mul", {power(5, 5 + classes, 0.4F), power(0, 1, 0.6F)})};
  };
  return Head{{"fastestdet", "FastestDet", static_cast<int>(classes)},
              conventions::arranged(conventions::unit, true, Fit::stretch),
              Suppression::per_class,
              decode};
}

}  // namespace detquant

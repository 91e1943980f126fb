// One feature map whose channels are objectness, a raw centre and size, and a softmax over the classes.
#include "detector/heads/rows.hpp"
#include "detector/preprocess/conventions.hpp"

namespace detquant {
namespace {

/// A score is a weighted geometric mean of the two.
constexpr float objectness_power = 0.6F;
constexpr float class_power = 0.4F;

}  // namespace

std::optional<Head> recognise_fastestdet(const Tail& tail) {
  const Stack stack = stack_of(rows_of(tail), [](const Rows& rows) {
    return rows.anchors == 1 && run_of(rows.columns, 0, Column::Kind::sigmoid) == 1 &&
           run_of(rows.columns, 1, Column::Kind::raw) == 4 && run_of(rows.columns, 5, Column::Kind::softmax) > 0;
  });
  if (stack.levels().size() != 1) return std::nullopt;
  const std::int64_t classes = run_of(stack.front().columns, 5, Column::Kind::softmax);
  const Grid::Pair input{static_cast<float>(tail.input().size.width), static_cast<float>(tail.input().size.height)};
  const Grid grid = evenly_spaced(Grid::of(stack.levels(), tail.input().size), tail.input().size);

  const auto decode = [stack, classes, grid, input](Decoder& decoder) {
    const std::string best = decoder.best_by(stack.read(decoder), 0, 1, stack.count());
    const auto power = [&](std::int64_t begin, std::int64_t end, float exponent) {
      return decoder.build.add("Pow",
                               {decoder.apply("Relu", decoder.take(best, begin, end)), decoder.build.scalar(exponent)});
    };
    const Cells at = decoder.cells(grid);
    const std::string centres = decoder.plus(decoder.apply("Tanh", decoder.take(best, 1, 3)), at.places);
    const std::string sizes =
        decoder.times(decoder.apply("Sigmoid", decoder.take(best, 3, 5)), decoder.list({input[0], input[1]}));
    return Decoded{decoder.corners(decoder.times(centres, at.strides), sizes),
                   decoder.times(power(5, 5 + classes, class_power), power(0, 1, objectness_power))};
  };
  return Head{
      {.family = "fastestdet", .title = "FastestDet", .classes = static_cast<int>(classes), .strides = grid.strides()},
      conventions::arranged(conventions::unit, true, Fit::stretch),
      {.decode = decode, .rank_power = objectness_power}};
}

}  // namespace detquant

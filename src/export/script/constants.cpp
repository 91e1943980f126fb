#include "export/script/constants.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace detquant {
namespace {

constexpr std::size_t longest_plain_list = 12;  ///< A short list is easier to read written out.
constexpr std::size_t most_columns = 6;         ///< The width of a grid's table: cell, stride and anchor.

/// `count` numbers from `first` on, `step` apart, each repeated `holds` times, and all of that `rounds` times.
struct Ramp {
  float first = 0;
  float step = 0;
  std::size_t count = 1;
  std::size_t holds = 1;
  std::size_t rounds = 1;

  std::size_t size() const { return count * holds * rounds; }

  /// Whether the numbers from `begin` to its end are its own.
  bool continues(std::span<const float> numbers, std::size_t begin) const {
    if (size() > numbers.size()) return false;
    for (std::size_t index = begin; index < size(); ++index) {
      const std::size_t steps = index / holds % count;
      if (!(std::abs(first + static_cast<double>(step) * steps - numbers[index]) <= 1e-6 * std::abs(numbers[index])))
        return false;
    }
    return true;
  }
};

Ramp longest_ramp(std::span<const float> numbers) {
  Ramp ramp{numbers.front()};
  const auto grow = [&](std::size_t& length) {
    for (bool fits = true; fits;) {
      const std::size_t known = ramp.size();
      ++length;
      fits = ramp.continues(numbers, known);
    }
    --length;
  };
  grow(ramp.holds);
  if (ramp.holds < numbers.size()) ramp.step = numbers[ramp.holds] - ramp.first;
  grow(ramp.count);
  grow(ramp.rounds);
  if (ramp.count == 1) ramp.step = 0;
  return ramp;
}

std::string python_list(std::span<const float> numbers) {
  std::vector<std::string> ramps;
  for (std::span<const float> rest = numbers; !rest.empty();) {
    const Ramp ramp = longest_ramp(rest);
    ramps.push_back(fmt::format("({}, {}, {}, {}, {})", ramp.first, ramp.step, ramp.count, ramp.holds, ramp.rounds));
    rest = rest.subspan(ramp.size());
  }
  if (ramps == std::vector{fmt::format("(0, 1, {}, 1, 1)", numbers.size())})
    return fmt::format("np.arange({})", numbers.size());
  const std::string plain = fmt::format("np.float32({})", numbers);
  const std::string brief = fmt::format("ramps([{}])", fmt::join(ramps, ", "));
  return numbers.size() > longest_plain_list && brief.size() < plain.size() ? brief : plain;
}

}  // namespace

std::string python_constant(const Tensor& tensor) {
  const std::vector<float> numbers = tensor.floats();
  const Shape& shape = tensor.shape();
  if (shape.empty()) return fmt::to_string(numbers.front());
  std::string text = python_list(numbers);
  // Where x and y alternate, each is regular only by itself.
  if (const auto width = static_cast<std::size_t>(shape.back());
      shape.size() > 1 && width > 1 && width <= most_columns) {
    std::vector<std::string> columns;
    for (std::size_t column = 0; column < width; ++column) {
      std::vector<float> own;
      for (std::size_t index = column; index < numbers.size(); index += width) own.push_back(numbers[index]);
      columns.push_back(python_list(own));
    }
    const std::string stacked = fmt::format("np.stack([{}], -1)", fmt::join(columns, ", "));
    if (stacked.size() < text.size()) text = stacked;
  }
  return shape.size() == 1 ? text : fmt::format("{}.reshape({})", text, fmt::join(shape, ", "));
}

}  // namespace detquant

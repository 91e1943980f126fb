#include "adapt/axis.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace detquant {
namespace {

using Kind = Axis::Kind;

/// A grid that was computed in float32 strays less from its line, as a share of its largest value.
constexpr float line_tolerance = 1e-5F;

void append(Axes& parts, Kind kind, const Axis& part) {
  if (part.kind == kind) {
    for (const Axis& inner : part.parts) append(parts, kind, inner);
  } else if (!part.changes() && !parts.empty() && !parts.back().changes()) {
    parts.back() =
        Axis::fixed(kind == Kind::sum ? parts.back().before + part.before : parts.back().before * part.before);
  } else if (part.changes() || part.before != (kind == Kind::sum ? 0 : 1)) {
    parts.push_back(part);
  }
}

/// Where rows or columns are cut into blocks, the smaller factor is the one that stays, as in space-to-depth.
std::optional<std::pair<Axis, Axis>> factorised(const Axis& axis, std::int64_t outer) {
  if (axis.kind != Kind::plain || axis.before % outer != 0) return std::nullopt;
  const std::int64_t inner = axis.before / outer;
  const std::int64_t fixed = std::min(outer, inner);
  if (axis.after % fixed != 0) return std::nullopt;
  const Axis rest{Kind::plain, axis.before / fixed, axis.after / fixed};
  return outer == fixed ? std::pair(Axis::fixed(fixed), rest) : std::pair(rest, Axis::fixed(fixed));
}

/// Values laid out as [outer, axis, inner].
struct Block {
  std::vector<float> values;
  std::int64_t outer = 1;
  std::int64_t inner = 1;
};

std::optional<std::vector<float>> remap_block(const Block& block, const Axis& axis);

std::optional<std::vector<float>> remap_entries(const Block& block, const Axis& axis) {
  std::vector<float> result(block.outer * axis.after * block.inner);
  for (std::int64_t line = 0; line < block.outer * block.inner; ++line) {
    const auto place = [&](std::int64_t size, std::int64_t at) {
      return (line / block.inner * size + at) * block.inner + line % block.inner;
    };
    const auto old = [&](std::int64_t at) { return block.values[place(axis.before, at)]; };
    const float first = old(0);
    const float last = old(axis.before - 1);
    const float step = axis.before > 1 ? (last - first) / static_cast<float>(axis.before - 1) : 0;
    const auto on_line = [&](std::int64_t at) { return first + step * static_cast<float>(at); };
    for (std::int64_t at = 0; axis.kind == Kind::plain && at < axis.before; ++at) {
      if (std::abs(old(at) - on_line(at)) > line_tolerance * std::max(std::abs(first), std::abs(last)))
        return std::nullopt;
    }
    for (std::int64_t at = 0; at < axis.after; ++at)
      result[place(axis.after, at)] = axis.kind == Kind::picked ? old(axis.kept[at])
                                      : at < axis.before        ? old(at)
                                                                : on_line(at);
  }
  return result;
}

std::optional<std::vector<float>> remap_product(Block block, const Axis& axis) {
  block.inner *= axis.before;
  for (const Axis& part : axis.parts) {
    block.inner /= part.before;
    std::optional<std::vector<float>> values = remap_block(block, part);
    if (!values) return std::nullopt;
    block = {std::move(*values), block.outer * part.after, block.inner};
  }
  return block.values;
}

std::optional<std::vector<float>> remap_sum(const Block& block, const Axis& axis) {
  std::vector<float> result;
  for (auto next = block.values.begin(); next != block.values.end();) {
    for (const Axis& part : axis.parts) {
      const auto values = remap_block({{next, next + part.before * block.inner}, 1, block.inner}, part);
      if (!values) return std::nullopt;
      result.insert(result.end(), values->begin(), values->end());
      next += part.before * block.inner;
    }
  }
  return result;
}

std::optional<std::vector<float>> remap_block(const Block& block, const Axis& axis) {
  if (!axis.changes()) return block.values;
  if (axis.kind == Kind::product) return remap_product(block, axis);
  return axis.kind == Kind::sum ? remap_sum(block, axis) : remap_entries(block, axis);
}

}  // namespace

Axis Axis::of(Kind kind, const std::vector<Axis>& parts) {
  const std::int64_t none = kind == Kind::sum ? 0 : 1;
  Axis whole{kind, none, none};
  for (const Axis& part : parts) {
    append(whole.parts, kind, part);
    whole.before = kind == Kind::sum ? whole.before + part.before : whole.before * part.before;
    whole.after = kind == Kind::sum ? whole.after + part.after : whole.after * part.after;
  }
  return whole.parts.empty() ? fixed(none) : whole.parts.size() == 1 ? whole.parts.front() : whole;
}

std::optional<Axes> regrouped(const Axes& axes, const Shape& before) {
  Axes factors;
  for (const Axis& axis : axes) append(factors, Kind::product, axis);
  std::deque<Axis> pending(factors.begin(), factors.end());
  Axes result;
  for (std::int64_t left : before) {
    Axes parts;
    while (left > 1 && !pending.empty()) {
      if (left % pending.front().before == 0) {
        parts.push_back(pending.front());
        pending.pop_front();
      } else {
        const auto halves = factorised(pending.front(), left);
        if (!halves) return std::nullopt;
        parts.push_back(halves->first);
        pending.front() = halves->second;
      }
      left /= parts.back().before;
    }
    result.push_back(Axis::of(Kind::product, parts));
  }
  return pending.empty() ? std::optional(result) : std::nullopt;
}

std::optional<std::pair<Axis, std::int64_t>> part_of(const Axis& axis, std::int64_t begin, std::int64_t end) {
  Axes parts;
  std::int64_t new_begin = 0;
  std::int64_t first = 0;
  for (const Axis& part : axis.kind == Kind::sum ? axis.parts : Axes{axis}) {
    const std::int64_t skipped = std::clamp<std::int64_t>(begin - first, 0, part.before);
    const std::int64_t taken = std::clamp<std::int64_t>(end - first, 0, part.before) - skipped;
    if (part.changes() && skipped != part.before && taken != part.before && skipped + taken > 0) return std::nullopt;
    new_begin += skipped == part.before ? part.after : skipped;
    parts.push_back(taken == part.before ? part : Axis::fixed(taken));
    first += part.before;
  }
  return std::pair(Axis::of(Kind::sum, parts), new_begin);
}

std::optional<Tensor> remapped(const Tensor& floats, std::size_t index, const Axis& axis) {
  Shape shape = floats.shape();
  const auto place = shape.begin() + static_cast<std::ptrdiff_t>(index);
  const auto values = remap_block(
      {floats.floats(), element_count({shape.begin(), place}), element_count({place + 1, shape.end()})}, axis);
  *place = axis.after;
  return values ? std::optional(Tensor(shape, *values)) : std::nullopt;
}

}  // namespace detquant

#include "detector/heads/published_anchors.hpp"

#include <algorithm>
#include <cmath>

namespace detquant {
namespace {

/// A prior as the side of a square of its area, and its width over its height.
struct Prior {
  float side = 0;
  float ratio = 1;
};

/// `priors_of(rank, stride, count)` gives those of one level.
Anchors for_each_level(const Grid& grid, const auto& priors_of) {
  Anchors anchors;
  for (const std::size_t index : grid.by_stride()) {
    const Grid::Level& level = grid.levels[index];
    const std::vector<Prior> priors = priors_of(anchors.size(), level.stride[0], level.anchors.size());
    std::vector<float>& sides = anchors.emplace_back();
    for (const auto& [side, ratio] : priors)
      sides.insert(sides.end(), {side * std::sqrt(ratio), side / std::sqrt(ratio)});
  }
  return anchors;
}

/// The SSD paper spreads its levels from 20% to 95% of the input, and puts one more prior between each and the next.
/// Returns the sides of those two priors.
std::pair<float, float> paper_sides(std::size_t rank, std::size_t levels) {
  const auto share = [&](std::size_t level) {
    return std::min(1.F, 0.2F + 0.75F * level / std::max<std::size_t>(1, levels - 1));
  };
  return {share(rank), std::sqrt(share(rank) * share(rank + 1))};
}

/// In the order of Caffe and torchvision, as shares of the input.
Anchors paper_priors(const Grid& grid) {
  return for_each_level(grid, [&](std::size_t rank, float /*stride*/, std::size_t count) {
    const auto [own, between] = paper_sides(rank, grid.levels.size());
    std::vector<Prior> priors{{own}};
    if (count % 2 == 0) priors.push_back({between});
    for (float ratio = 2; priors.size() < count; ++ratio) priors.insert(priors.end(), {{own, ratio}, {own, 1 / ratio}});
    return priors;
  });
}

/// In the order of TensorFlow's Object Detection API, which gives the finest level only three.
Anchors tensorflow_priors(const Grid& grid) {
  return for_each_level(grid, [&](std::size_t rank, float /*stride*/, std::size_t count) {
    const auto [own, between] = paper_sides(rank, grid.levels.size());
    if (count == 3) return std::vector<Prior>{{own / 2}, {own, 2}, {own, 0.5F}};
    return std::vector<Prior>{{own}, {own, 2}, {own, 0.5F}, {own, 3}, {own, 1 / 3.F}, {between}};
  });
}

/// As in RetinaNet: a few sizes within the octave above so many cells, each in three proportions.
Anchors pyramid_priors(const Grid& grid, float cells, const std::array<float, 3>& ratios, bool ratios_first) {
  const Anchors anchors = for_each_level(grid, [&](std::size_t /*rank*/, float stride, std::size_t count) {
    const std::size_t sizes = count / ratios.size();
    std::vector<Prior> priors;
    for (std::size_t index = 0; index < sizes * ratios.size(); ++index) {
      const std::size_t size = ratios_first ? index % sizes : index / ratios.size();
      priors.push_back({cells * stride * std::exp2(static_cast<float>(size) / sizes),
                        ratios[ratios_first ? index / sizes : index % ratios.size()]});
    }
    return priors;
  });
  return scaled_anchors(anchors, 1, 1);
}

Anchors squares(Anchors sides) {
  for (std::vector<float>& level : sides) {
    std::vector<float> pairs;
    for (const float side : level) pairs.insert(pairs.end(), {side, side});
    level = pairs;
  }
  return sides;
}

}  // namespace

std::vector<Anchors> published_anchors(const Grid& grid, Size input) {
  const auto of_input = [&](const Anchors& shares) { return scaled_anchors(shares, input.width, input.height); };
  const auto of_cells = [&](const Anchors& cells) {
    return scaled_anchors(cells, grid.levels[0].stride[0], grid.levels[0].stride[1]);
  };
  std::vector<Anchors> all{
      // YOLOv3 and v5; YOLOv4 and v7; YOLOv5-Face.
      {{10, 13, 16, 30, 33, 23}, {30, 61, 62, 45, 59, 119}, {116, 90, 156, 198, 373, 326}},
      {{12, 16, 19, 36, 40, 28}, {36, 75, 76, 55, 72, 146}, {142, 110, 192, 243, 459, 401}},
      {{4, 5, 8, 10, 13, 16}, {23, 29, 43, 55, 73, 105}, {146, 217, 231, 300, 335, 433}},
      // YOLOv5 and v7 with a fourth level.
      {{19, 27, 44, 40, 38, 94},
       {96, 68, 86, 152, 180, 137},
       {140, 301, 303, 264, 238, 542},
       {436, 615, 739, 380, 925, 792}},
      // The tiny YOLOv3 and v4, with both anchor masks in use; Yolo-Fastest; Yolo-FastestV2.
      {{10, 14, 23, 27, 37, 58}, {81, 82, 135, 169, 344, 319}},
      {{23, 27, 37, 58, 81, 82}, {81, 82, 135, 169, 344, 319}},
      {{12, 18, 37, 49, 52, 132}, {115, 73, 119, 199, 242, 238}},
      {{12.64F, 19.39F, 37.88F, 51.48F, 55.71F, 138.31F}, {126.91F, 78.23F, 131.57F, 214.55F, 279.92F, 258.87F}},
      // YOLOv2 for COCO, and its tiny form for Pascal VOC.
      of_cells({{0.57273F, 0.677385F, 1.87446F, 2.06253F, 3.33843F, 5.47434F, 7.88282F, 3.52778F, 9.77052F, 9.16828F}}),
      of_cells({{1.08F, 1.19F, 3.42F, 4.41F, 6.63F, 11.38F, 9.42F, 5.11F, 16.62F, 10.52F}}),
      // ST's YOLO-LC, and its YOLOX with three anchors or one.
      of_cells({{0.076023F, 0.258508F, 0.163031F, 0.413531F, 0.234769F, 0.702585F, 0.427054F, 0.715892F, 0.748154F,
                 0.857092F}}),
      of_input(Anchors(3, {0.5F, 0.5F, 0.07F, 0.25F, 0.23F, 0.7F})),
      of_input(Anchors(3, {0.5F, 0.5F}))};
  std::erase_if(all, [&](const Anchors& anchors) { return !grid.takes(anchors); });
  if (!all.empty()) return all;
  return {for_each_level(grid, [](std::size_t /*rank*/, float stride, std::size_t count) {
    std::vector<Prior> priors;
    while (priors.size() < count) priors.push_back({(priors.size() + 2.F) * stride});
    return priors;
  })};
}

std::vector<PublishedPriors> published_priors(const Grid& grid, Size input) {
  const auto of_input = [&](const Anchors& shares) { return scaled_anchors(shares, input.width, input.height); };
  const std::vector<float> scaled{0.1F, 0.1F, 0.2F, 0.2F};
  const std::vector<float> plain{1, 1, 1, 1};
  const auto reading = [](Anchors anchors, std::vector<float> variances, bool y_first, float cell_offset = 0.5F) {
    return HeadDescription{.anchors = std::move(anchors),
                           .cell_offset = cell_offset,
                           .variances = std::move(variances),
                           .y_first = y_first};
  };
  std::vector<PublishedPriors> all{
      {"UltraFace", reading(squares({{10, 16, 24}, {32, 48}, {64, 96}, {128, 192, 256}}), scaled, false)},
      {"RetinaFace", reading(squares({{16, 32}, {64, 128}, {256, 512}}), scaled, false)},
      {"SSD", reading(of_input(paper_priors(grid)), scaled, false)},
      {"TensorFlow SSD", reading(of_input(tensorflow_priors(grid)), scaled, true)},
      {"TensorFlow SSD", reading(pyramid_priors(grid, 4, {1, 2, 0.5F}, true), scaled, true)},
      {"EfficientDet", reading(pyramid_priors(grid, 4, {1, 2, 0.5F}, false), plain, true)},
      {"EfficientDet", reading(pyramid_priors(grid, 3, {1, 2, 0.5F}, false), plain, true)},
      {"RetinaNet", reading(pyramid_priors(grid, 4, {2, 1, 0.5F}, true), plain, false, 0)}};
  std::erase_if(all, [&](const PublishedPriors& priors) { return !grid.takes(priors.head.anchors); });
  return all;
}

}  // namespace detquant

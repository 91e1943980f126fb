#include "data/images/prepare.hpp"

#include <gmock/gmock.h>

#include "data/images/preprocess_text.hpp"
#include "detquant/error.hpp"

namespace detquant {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

Image grey(int width, const std::vector<int>& levels) {
  Image image{width, static_cast<int>(levels.size()) / width, {}};
  for (const int level : levels) image.rgb.insert(image.rgb.end(), 3, level);
  return image;
}

std::vector<float> fitted(const Image& image, Fit fit, Size size) {
  return prepare_image(image, {.std = {1, 1, 1}, .fit = fit, .size = size}, {.channels = 1}).floats();
}

TEST(Resize, InterpolatesBetweenPixelCentres) {
  EXPECT_EQ(resize(grey(2, {0, 100}), {4, 1}).rgb, grey(4, {0, 25, 75, 100}).rgb);
  EXPECT_EQ(resize(grey(1, {0, 100}), {1, 4}).rgb, grey(1, {0, 25, 75, 100}).rgb);
}

TEST(Resize, AveragesFourPixelsWhenItHalves) {
  EXPECT_THAT(resize(grey(2, {1, 2, 3, 4}), {1, 1}).rgb, ElementsAre(3, 3, 3));
}

TEST(Mirrored, KeepsTheOrderOfChannels) {
  EXPECT_THAT(mirrored({2, 1, {1, 2, 3, 4, 5, 6}}).rgb, ElementsAre(4, 5, 6, 1, 2, 3));
}

TEST(PrepareImage, PlacesTheImageByItsFit) {
  const Image image = grey(2, {10, 20});
  EXPECT_THAT(fitted(image, Fit::letterbox, {2, 4}), ElementsAre(114, 114, 10, 20, 114, 114, 114, 114));
  EXPECT_THAT(fitted(image, Fit::letterbox, {4, 1}), ElementsAre(114, 10, 20, 114));
  EXPECT_THAT(fitted(image, Fit::corner, {2, 2}), ElementsAre(10, 20, 114, 114));
  EXPECT_THAT(fitted(image, Fit::stretch, {2, 2}), ElementsAre(10, 20, 10, 20));
}

TEST(PrepareImage, RoundsHalvesToEvenButKeepsOneRow) {
  const auto rows_filled = [](int height) {
    return std::ranges::count(fitted(grey(8, std::vector<int>(8UL * height)), Fit::corner, {4, 4}), 0.0F) / 4;
  };
  EXPECT_EQ(rows_filled(5), 2);
  EXPECT_EQ(rows_filled(7), 4);
  EXPECT_EQ(rows_filled(1), 1);
}

TEST(PrepareImage, NormalisesInTheModelsOrderAndLayout) {
  const Image image{2, 1, {10, 20, 30, 40, 50, 60}};
  const Preprocess preprocess{.bgr = true, .mean = {30, 0, 2}, .std = {1, 2, 4}, .size = {2, 1}};
  const Tensor planes = prepare_image(image, preprocess, {});
  EXPECT_THAT(planes.shape(), ElementsAre(1, 3, 1, 2));
  EXPECT_THAT(planes.floats(), ElementsAre(0, 30, 10, 25, 2, 9.5));
  const Tensor pixels = prepare_image(image, preprocess, {.dtype = DType::float16, .channels_last = true});
  EXPECT_THAT(pixels.shape(), ElementsAre(1, 1, 2, 3));
  EXPECT_THAT(pixels.floats(), ElementsAre(0, 10, 2, 30, 25, 9.5));
}

TEST(PrepareImage, RoundsAndSaturatesIntegers) {
  const Image image{1, 1, {0, 11, 255}};
  const Preprocess preprocess{.mean = {200, 0, 0}, .std = {1, 4, 1}, .size = {1, 1}};
  EXPECT_THAT(prepare_image(image, preprocess, {.dtype = DType::uint8}).integers(), ElementsAre(0, 3, 255));
  EXPECT_THAT(prepare_image(image, preprocess, {.dtype = DType::int8}).integers(), ElementsAre(-128, 3, 127));
  EXPECT_THROW(prepare_image(image, preprocess, {.dtype = DType::int64}), Error);
}

TEST(PrepareImage, WeighsColoursForGrey) {
  EXPECT_THAT(fitted({2, 1, {255, 0, 0, 0, 255, 0}}, Fit::stretch, {2, 1}), ElementsAre(76, 150));
}

TEST(RestoreBox, UndoesTheFitAndClips) {
  const auto restored = [](Fit fit) {
    return restore_box({10, 20, 110, 50}, {200, 100}, {.fit = fit, .size = {100, 100}});
  };
  EXPECT_THAT(restored(Fit::letterbox), FieldsAre(20, 0, 200, 50));
  EXPECT_THAT(restored(Fit::corner), FieldsAre(20, 40, 200, 100));
  EXPECT_THAT(restored(Fit::stretch), FieldsAre(20, 20, 200, 50));
}

TEST(PreprocessText, DescribesAndNames) {
  EXPECT_EQ(describe({.size = {640, 480}}), "RGB, 0..1, letterbox to 640x480");
  EXPECT_EQ(describe({true, {103.53F, 116.28F, 123.675F}, {57, 57, 57}, Fit::stretch, {320, 320}}),
            "BGR, mean 103.53/116.28/123.675, std 57, stretch to 320x320");
  for (const Fit fit : {Fit::letterbox, Fit::corner, Fit::stretch}) EXPECT_EQ(fit_named(name_of(fit)), fit);
  EXPECT_EQ(fit_named("crop"), std::nullopt);
}

}  // namespace
}  // namespace detquant

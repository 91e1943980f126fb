#include "data/folder_fixture.hpp"
#include "data/images/encode.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Decode : public InFolder {
 protected:
  /// Under one name for all formats, since the content decides.
  Image load(const std::string& content) { return load_image(put("a.jpg", content)); }
  std::string refusal(const std::string& content) {
    return refusal_of([&] { load(content); });
  }
  std::vector<int> first_pixel(const Jpeg& jpeg) {
    const Image image = load(encode(jpeg));
    return {image.rgb.begin(), image.rgb.begin() + 3};
  }
};

std::string exif(int orientation) {
  return "MM" + bytes({0, 42, 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, orientation, 0, 0});
}

Jpeg six_blocks(const std::string& tiff) {
  return {.columns = 3,
          .rows = 2,
          .levels = {1, 2, 3, 4, 5, 6},
          .segments = jpeg_segment(0xE1, "Exif" + bytes({0, 0}) + tiff)};
}

std::vector<int> blocks_of(const Image& image) {
  std::vector<int> levels;
  for (std::size_t y = 0; y < static_cast<std::size_t>(image.height); y += 8) {
    for (int x = 0; x < image.width; x += 8) levels.push_back(image.rgb[(y * image.width + x) * 3]);
  }
  return levels;
}

TEST_F(Decode, GivesRgbForEveryKindOfPng) {
  const auto pixels = [&](const Png& png) { return load(encode(png)).rgb; };
  EXPECT_THAT(pixels({.row = {7}}), ElementsAre(7, 7, 7));
  EXPECT_THAT(pixels({.width = 2, .depth = 1, .row = {0x80}}), ElementsAre(255, 255, 255, 0, 0, 0));
  EXPECT_THAT(pixels({.kind = PngKind::grey_alpha, .row = {7, 0}}), ElementsAre(7, 7, 7));
  EXPECT_THAT(pixels({.kind = PngKind::rgba, .row = {10, 20, 30, 128}}), ElementsAre(10, 20, 30));
  EXPECT_THAT(pixels({.kind = PngKind::rgb, .depth = 16, .row = {10, 99, 20, 99, 30, 99}}), ElementsAre(10, 20, 30));
  const std::string palette = png_chunk("PLTE", bytes({1, 2, 3, 4, 5, 6})) + png_chunk("tRNS", bytes({0, 0}));
  EXPECT_THAT(pixels({.kind = PngKind::palette, .chunks = palette, .row = {1}}), ElementsAre(4, 5, 6));
  EXPECT_THAT(pixels({.chunks = png_chunk("gAMA", big_endian(100000, 4)), .row = {50}}), ElementsAre(50, 50, 50));
}

TEST_F(Decode, GivesRgbForEveryKindOfJpeg) {
  EXPECT_THAT(first_pixel({.levels = {77}}), ElementsAre(77, 77, 77));
  EXPECT_THAT(first_pixel({.channels = "RGB", .levels = {10, 120, 250}}), ElementsAre(10, 120, 250));
  EXPECT_THAT(first_pixel({.channels = "CMYK", .levels = {255, 127, 1, 128}}), ElementsAre(128, 64, 1));
}

TEST_F(Decode, GivesRgbForEveryKindOfBmp) {
  const auto pixels = [&](const Bmp& bmp) { return load(encode(bmp)).rgb; };
  EXPECT_THAT(pixels({.height = 2, .rows = {3, 2, 1, 0, 6, 5, 4, 0}}), ElementsAre(4, 5, 6, 1, 2, 3));
  EXPECT_THAT(pixels({.height = -2, .rows = {3, 2, 1, 0, 6, 5, 4, 0}}), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(pixels({.depth = 32, .rows = {3, 2, 1, 128}}), ElementsAre(1, 2, 3));
  EXPECT_THAT(pixels({.depth = 16, .rows = {0x21, 0x7C, 0, 0}}), ElementsAre(248, 8, 8));
  const std::vector<int> masks{0, 0xF8, 0, 0, 0xE0, 7, 0, 0, 0x1F, 0, 0, 0};
  EXPECT_THAT(pixels({.depth = 16, .compression = 3, .table = masks, .rows = {0xE1, 7, 0, 0}}), ElementsAre(0, 252, 8));
  const std::vector<int> palette{3, 2, 1, 0, 6, 5, 4, 0};
  EXPECT_THAT(pixels({.depth = 8, .table = palette, .rows = {1, 0, 0, 0}}), ElementsAre(4, 5, 6));
  EXPECT_THAT(pixels({.width = 2, .depth = 1, .table = palette, .rows = {0x40, 0, 0, 0}}),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(Decode, ReadsBackWhatWeEncode) {
  Image image{5, 3};
  for (int pixel = 0; pixel < 15; ++pixel) {
    for (const int level : {200 + pixel, 100, 30}) image.rgb.push_back(level);
  }
  for (const auto& [name, loss] : {std::pair{"a.png", 0}, {"a.BMP", 0}, {"a.jpg", 8}, {"a.webp", 8}}) {
    const Image read = load(encode_image(image, name));
    ASSERT_EQ(read.rgb.size(), image.rgb.size()) << name;
    for (std::size_t at = 0; at < read.rgb.size(); ++at) EXPECT_NEAR(read.rgb[at], image.rgb[at], loss) << name;
  }
  const Image wide{70000, 1, std::vector<std::uint8_t>(210000)};
  for (const char* name : {"a.jpg", "a.webp"}) {
    EXPECT_THAT(refusal_of([&] { encode_image(wide, name); }), HasSubstr("too large for this format"));
  }
}

TEST_F(Decode, TurnsAllEightOrientationsUpright) {
  const std::vector<std::vector<int>> expected{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                               {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                               {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Image image = load(encode(six_blocks(exif(orientation))));
    EXPECT_EQ(image.width, orientation < 5 ? 24 : 16) << orientation;
    EXPECT_EQ(blocks_of(image), expected[orientation - 1]) << orientation;
  }
}

TEST_F(Decode, ReadsOrientationInEitherByteOrderAndFromPng) {
  const std::string little = "II" + bytes({42, 0, 8, 0, 0, 0, 1, 0, 0x12, 1, 3, 0, 1, 0, 0, 0, 3, 0, 0, 0});
  EXPECT_THAT(blocks_of(load(encode(six_blocks(little)))), ElementsAre(6, 5, 4, 3, 2, 1));
  EXPECT_EQ(load(encode(Png{.width = 2, .chunks = png_chunk("eXIf", exif(6))})).height, 2);
}

TEST_F(Decode, IgnoresDamagedExif) {
  for (const std::string& tiff : {exif(9), exif(6).substr(0, 15), "MM" + std::string(9, '\xFF')}) {
    EXPECT_THAT(blocks_of(load(encode(six_blocks(tiff)))), ElementsAre(1, 2, 3, 4, 5, 6));
  }
}

TEST_F(Decode, RefusesAFileCutAnywhere) {
  for (const std::string& whole : {encode(six_blocks(exif(1))), encode(Png{.width = 3, .height = 3}),
                                   encode(Bmp{.rows = {1, 2, 3, 0}}), encode_webp({1, 1, {1, 2, 3}})}) {
    for (std::size_t size = 0; size + 2 < whole.size(); ++size) {
      EXPECT_THAT(refusal(whole.substr(0, size)), HasSubstr("a.jpg: ")) << size;
    }
  }
}

TEST_F(Decode, SaysWhyItRefuses) {
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
  EXPECT_THAT(refusal("<html>"), HasSubstr("not a JPEG, PNG, BMP, TIFF or WebP image"));
  EXPECT_THAT(refusal("BMW parts, in no order"), HasSubstr("not a JPEG"));
  EXPECT_THAT(refusal(encode(Bmp{.depth = 8, .compression = 1})), HasSubstr("it is compressed"));
  EXPECT_THAT(refusal(encode(Bmp{.width = 0})), HasSubstr("header is damaged"));
  EXPECT_THAT(refusal(encode(Jpeg{.columns = 8000, .rows = 8000})), HasSubstr("64000x64000 pixels is over the limit"));
  EXPECT_THAT(refusal(encode(Png{.width = 900000, .height = 900, .row = {0}})), HasSubstr("over the limit"));
}

}  // namespace
}  // namespace detquant::fixtures

// The BMP decoder and the reader of EXIF's orientation. The other decoders are libraries.
#include "data/image_files.hpp"
#include "data/images/decode.hpp"
#include "data/images/orientation.hpp"
#include "fuzz/targets/target.hpp"

namespace detquant::fuzz {
namespace {

void read_bmp_or_exif(const std::string& bytes, const std::filesystem::path& folder) {
  if (starts_like_bmp(bytes)) {
    decode_bmp(bytes, folder / "a.bmp");
  } else {
    upright(blank_image(3, 2, folder / "a.jpg"), bytes);
  }
}

}  // namespace

Target images_target() {
  using fixtures::Bmp;
  return {"images",
          {encode(Bmp{.width = 1, .height = -2, .rows = {1, 2, 3, 0, 4, 5, 6, 0}}),
           encode(Bmp{.width = 3, .depth = 1, .table = {0, 0, 0, 0, 9, 9, 9, 0}, .rows = {0xA0, 0, 0, 0}}),
           encode(Bmp{.width = 2,
                      .depth = 16,
                      .compression = 3,
                      .table = {0, 0xF8, 0, 0, 0xE0, 7, 0, 0, 0x1F, 0, 0, 0},
                      .rows = {1, 2, 3, 4}}),
           fixtures::bytes({'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, 6, 0, 0})},
          read_bmp_or_exif};
}

}  // namespace detquant::fuzz

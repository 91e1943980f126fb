#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include <memory>
#include <utility>

#include "core/fail.hpp"
#include "data/images/decode.hpp"
#include "data/images/encode.hpp"
#include "data/images/orientation.hpp"

namespace detquant {
namespace {

std::string_view exif_in(const WebPData& file) {
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&file), WebPDemuxDelete);
  WebPChunkIterator found;
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &found) == 0) return {};
  const std::string_view exif(reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  // Some writers keep the tag that the block has in a JPEG.
  constexpr std::string_view tag("Exif\0\0", 6);
  return exif.starts_with(tag) ? exif.substr(tag.size()) : exif;
}

}  // namespace

Image decode_webp(std::string_view bytes, const std::string& name) {
  const WebPData file{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
  const auto refuse = [&](std::string_view cause) { fail("{}: cannot decode the WebP: {}", name, cause); };
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(file.bytes, file.size, &features) != VP8_STATUS_OK) refuse("its header is damaged");
  if (features.has_animation != 0) refuse("it is an animation");
  Image image = blank_image(features.width, features.height, name);
  if (WebPDecodeRGBInto(file.bytes, file.size, image.rgb.data(), image.rgb.size(), 3 * image.width) == nullptr) {
    refuse("the file is damaged or cut short");
  }
  return upright(std::move(image), exif_in(file));
}

std::string encode_webp(const Image& image) {
  std::uint8_t* bytes = nullptr;
  const std::size_t size =
      WebPEncodeRGB(image.rgb.data(), image.width, image.height, 3 * image.width, lossy_quality, &bytes);
  const std::unique_ptr<std::uint8_t, decltype(&WebPFree)> owner(bytes, WebPFree);
  return {bytes, bytes + size};
}

}  // namespace detquant

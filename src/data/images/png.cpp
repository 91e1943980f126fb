#include <png.h>

#include <csetjmp>
#include <new>

#include "core/fail.hpp"
#include "data/images/decode.hpp"
#include "data/images/encode.hpp"
#include "data/images/orientation.hpp"

namespace detquant {
namespace {

/// libpng reports errors by longjmp, which skips destructors. So every object that has one is a member.
/// Its simplified interface is no use here: it corrects gamma, and the loaders that train detectors do not.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {}
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Image read(const std::string& name) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) fail("{}: cannot decode the PNG: {}", name, message_);
    png_set_read_fn(png_, this, supply);
    png_read_info(png_, info_);
    image_ = blank_image(png_get_image_width(png_, info_), png_get_image_height(png_, info_), name);
    png_set_expand(png_);
    png_set_strip_16(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    for (int y = 0; y < image_.height; ++y) rows_.push_back(&image_.rgb[std::size_t{3} * image_.width * y]);
    png_read_image(png_, rows_.data());
    png_read_end(png_, info_);
    return upright(std::move(image_), exif());
  }

 private:
  [[noreturn]] static void stop(png_structp png, png_const_charp message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void supply(png_structp png, png_bytep into, std::size_t count) {
    std::string_view& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "the file is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(into), count));
  }

  std::string_view exif() const {
    png_uint_32 size = 0;
    png_bytep data = nullptr;
    png_get_eXIf_1(png_, info_, &size, &data);
    return {reinterpret_cast<const char*>(data), size};
  }

  std::string_view unread_;
  std::string message_;
  png_structp png_;
  png_infop info_;
  Image image_;
  std::vector<png_bytep> rows_;
};

}  // namespace

Image decode_png(std::string_view bytes, const std::string& name) { return PngReader(bytes).read(name); }

std::string encode_png(const Image& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = PNG_FORMAT_RGB,
                .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  const bool written = png_image_write_to_memory(&png, bytes.data(), &size, 0, image.rgb.data(), 0, nullptr) != 0;
  bytes.resize(written ? size : 0);
  return bytes;
}

}  // namespace detquant

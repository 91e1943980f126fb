#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>

// libjpeg's headers need <cstdio> first.
#include <jpeglib.h>

// Only after jpeglib.h, whose settings number its messages.
#include <jerror.h>

#include "core/fail.hpp"
#include "data/images/decode.hpp"
#include "data/images/encode.hpp"
#include "data/images/orientation.hpp"

namespace detquant {
namespace {

/// libjpeg reports errors by longjmp, which skips destructors. So every object that has one is a member.
class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = stop;
    errors_.emit_message = stop_if_pixels_are_lost;
  }
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  Image read(std::string_view bytes, const std::string& name) {
    if (setjmp(on_error_) != 0) fail("{}: cannot decode the JPEG: {}", name, message_.data());
    jpeg_create_decompress(&jpeg_);
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&jpeg_, TRUE);
    image_ = blank_image(jpeg_.image_width, jpeg_.image_height, name);
    jpeg_.out_color_space = jpeg_.num_components == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(&jpeg_);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      std::uint8_t* row = &image_.rgb[std::size_t{3} * image_.width * jpeg_.output_scanline];
      if (jpeg_.out_color_space == JCS_CMYK) {
        read_cmyk_row(row);
      } else {
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
    }
    return upright(std::move(image_), exif());
  }

 private:
  [[noreturn]] static void stop(j_common_ptr jpeg) {
    auto* reader = static_cast<JpegReader*>(jpeg->client_data);
    jpeg->err->format_message(jpeg, reader->message_.data());
    std::longjmp(reader->on_error_, 1);
  }

  /// To libjpeg these are only warnings: it fills the rest of the picture with grey. A file that just ends
  /// gets its end marker from libjpeg, and is among these only if pixels are missing too.
  static void stop_if_pixels_are_lost(j_common_ptr jpeg, int /*level*/) {
    constexpr std::array losses{JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC};
    if (std::ranges::count(losses, jpeg->err->msg_code) > 0) stop(jpeg);
  }

  /// Adobe stores the inks inverted. The rounding is OpenCV's.
  void read_cmyk_row(std::uint8_t* rgb) {
    inks_.resize(std::size_t{4} * image_.width);
    std::uint8_t* ink = inks_.data();
    jpeg_read_scanlines(&jpeg_, &ink, 1);
    for (int x = 0; x < image_.width; ++x, ink += 4) {
      for (int channel = 0; channel < 3; ++channel) *rgb++ = ink[3] - ((255 - ink[channel]) * ink[3] >> 8);
    }
  }

  std::string_view exif() const {
    constexpr std::string_view tag("Exif\0\0", 6);  // Tells EXIF from other APP1 segments, such as XMP.
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(tag)) return data.substr(tag.size());
    }
    return {};
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_error_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  Image image_;
  std::vector<std::uint8_t> inks_;
};

class JpegWriter {
 public:
  JpegWriter() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr jpeg) {
      std::longjmp(static_cast<JpegWriter*>(jpeg->client_data)->on_error_, 1);
    };
  }
  ~JpegWriter() {
    jpeg_destroy_compress(&jpeg_);
    std::free(bytes_);
  }
  JpegWriter(const JpegWriter&) = delete;
  JpegWriter& operator=(const JpegWriter&) = delete;

  std::string write(const Image& image) {
    if (setjmp(on_error_) != 0) return {};
    jpeg_create_compress(&jpeg_);
    jpeg_mem_dest(&jpeg_, &bytes_, &size_);
    jpeg_.image_width = image.width;
    jpeg_.image_height = image.height;
    jpeg_.input_components = 3;
    jpeg_.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg_);
    jpeg_set_quality(&jpeg_, lossy_quality, TRUE);
    // Colour at full resolution, or thin lines would bleed.
    jpeg_.comp_info[0].h_samp_factor = jpeg_.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&jpeg_, TRUE);
    while (jpeg_.next_scanline < jpeg_.image_height) {
      auto* row = const_cast<std::uint8_t*>(&image.rgb[std::size_t{3} * image.width * jpeg_.next_scanline]);
      jpeg_write_scanlines(&jpeg_, &row, 1);
    }
    jpeg_finish_compress(&jpeg_);
    return {reinterpret_cast<const char*>(bytes_), size_};
  }

 private:
  jpeg_compress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf on_error_{};
  unsigned char* bytes_ = nullptr;
  unsigned long size_ = 0;
};

}  // namespace

Image decode_jpeg(std::string_view bytes, const std::string& name) { return JpegReader().read(bytes, name); }

std::string encode_jpeg(const Image& image) { return JpegWriter().write(image); }

}  // namespace detquant

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <memory>

#include "core/fail.hpp"
#include "data/images/decode.hpp"
#include "data/images/orientation.hpp"

namespace detquant {
namespace {

/// A file in memory, for libtiff's callbacks.
struct TiffSource {
  std::string_view bytes;
  std::uint64_t place = 0;
  std::array<char, 1024> complaint{};  ///< The size that libtiff asks for.

  static TiffSource& of(void* handle) { return *static_cast<TiffSource*>(handle); }

  static tmsize_t read(thandle_t handle, void* into, tmsize_t size) {
    TiffSource& source = of(handle);
    const std::size_t count = source.bytes.substr(std::min<std::uint64_t>(source.place, source.bytes.size()))
                                  .copy(static_cast<char*>(into), size);
    source.place += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int from) {
    TiffSource& source = of(handle);
    return source.place = offset + (from == SEEK_CUR ? source.place : from == SEEK_END ? source.bytes.size() : 0);
  }

  static int note(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 1024>& complaint = of(handle).complaint;
    if (complaint[0] == '\0') std::vsnprintf(complaint.data(), complaint.size(), format, arguments);
    return 1;
  }
};

std::unique_ptr<TIFF, decltype(&TIFFClose)> open_tiff(TiffSource& source) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), TiffSource::note, &source);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), tmsize_t{1} << 30U);  // As much as the largest image takes.
  return {
      TIFFClientOpenExt(
          "", "rm", &source, TiffSource::read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, TiffSource::seek,
          [](thandle_t) { return 0; }, [](thandle_t handle) { return toff_t{TiffSource::of(handle).bytes.size()}; },
          nullptr, nullptr, options.get()),
      TIFFClose};
}

}  // namespace

Image decode_tiff(std::string_view bytes, const std::string& name) {
  TiffSource source{bytes};
  const auto tiff = open_tiff(source);
  const auto refuse = [&] { fail("{}: cannot decode the TIFF: {}", name, source.complaint.data()); };
  if (!tiff || TIFFRGBAImageOK(tiff.get(), source.complaint.data()) == 0) refuse();
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint16_t orientation = ORIENTATION_TOPLEFT;
  TIFFGetField(tiff.get(), TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(tiff.get(), TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  Image image =
      blank_image(std::min<std::uint32_t>(width, INT32_MAX), std::min<std::uint32_t>(height, INT32_MAX), name);
  std::vector<std::uint32_t> pixels(image.rgb.size() / 3);
  // In the file's own order, since libtiff can flip an image but not turn it.
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, pixels.data(), orientation, 1) == 0) refuse();
  for (auto level = image.rgb.begin(); const std::uint32_t pixel : pixels) {
    for (const std::uint32_t value : {TIFFGetR(pixel), TIFFGetG(pixel), TIFFGetB(pixel)}) *level++ = value;
  }
  return upright(std::move(image), bytes);
}

}  // namespace detquant

#include "report/writers/font.hpp"

#include <ft2build.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "core/fail.hpp"

namespace detquant {
namespace {

constexpr FT_Byte own_font[] = {
#include "font.inc"
};

using Face = std::shared_ptr<FT_FaceRec>;

/// Bytes that are no UTF-8 give letters that no font has, or wrong ones, but nothing worse.
std::u32string letters_of(const std::string& text) {
  std::u32string letters;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    const int marks = std::countl_one(byte);
    if (marks == 1 && !letters.empty()) {
      letters.back() = letters.back() << 6U | (byte & 0x3FU);
    } else {
      letters += static_cast<char32_t>(byte & 0x7FU >> static_cast<unsigned>(marks));
    }
  }
  return letters;
}

/// Turns each run of Hebrew or Arabic round, with the spaces inside it.
std::u32string in_drawing_order(std::u32string letters) {
  const auto runs_left = [](char32_t letter) { return letter >= 0x590 && letter < 0x900; };
  for (auto first = letters.begin(); (first = std::find_if(first, letters.end(), runs_left)) != letters.end();) {
    auto end = std::find_if(first, letters.end(), [&](char32_t letter) { return !runs_left(letter) && letter != ' '; });
    while (end[-1] == ' ') --end;
    std::reverse(std::exchange(first, end), end);
  }
  return letters;
}

/// Where Linux and macOS keep fonts. Plain sans-serif ones come first, since they go with our own.
std::vector<std::filesystem::path> system_fonts() {
  namespace fs = std::filesystem;
  std::vector<fs::path> folders{"/usr/share/fonts", "/usr/local/share/fonts", "/System/Library/Fonts",
                                "/Library/Fonts"};
  if (const char* home = std::getenv("HOME")) {
    for (const char* folder : {".local/share/fonts", ".fonts", "Library/Fonts"})
      folders.push_back(fs::path(home) / folder);
  }
  std::vector<fs::path> files;
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
         !error && entry != end; entry.increment(error)) {
      const fs::path extension = entry->path().extension();
      if (extension == ".ttf" || extension == ".otf" || extension == ".ttc") files.push_back(entry->path());
    }
  }
  std::ranges::sort(files, {}, [](const fs::path& file) {
    const auto says = [name = file.filename().string()](const char* word) {
      return name.find(word) != std::string::npos;
    };
    return std::tuple(says("Italic") || says("Oblique") || says("Thin") || says("Light") || says("Mono"), !says("Sans"),
                      file);
  });
  return files;
}

/// FreeType's objects serve one thread at a time.
class Fonts {
 public:
  Fonts() {
    FT_Library library = nullptr;
    FT_Face face = nullptr;
    if (FT_Init_FreeType(&library) != 0 || FT_New_Memory_Face(library, own_font, sizeof(own_font), 0, &face) != 0)
      fail("FreeType cannot load the font of the labels");
    library_ = {library, FT_Done_FreeType};
    opened_.emplace_back(face, FT_Done_Face);
  }

  /// Null if no font has it.
  FT_Face face_with(char32_t letter) {
    const auto [known, is_new] = by_letter_.emplace(letter, nullptr);
    if (!is_new) return known->second;
    const auto has_it = [&](const Face& face) {
      return FT_IS_SCALABLE(face) && FT_Get_Char_Index(face.get(), letter) != 0;
    };
    if (const auto open = std::ranges::find_if(opened_, has_it); open != opened_.end())
      return known->second = open->get();
    static const std::vector<std::filesystem::path> files = system_fonts();
    for (const std::filesystem::path& file : files) {
      FT_Face loaded = nullptr;
      if (FT_New_Face(library_.get(), file.c_str(), 0, &loaded) != 0) continue;
      if (const Face face(loaded, FT_Done_Face); has_it(face)) return known->second = opened_.emplace_back(face).get();
    }
    return nullptr;
  }

  std::mutex mutex;

 private:
  std::shared_ptr<FT_LibraryRec_> library_;
  std::vector<Face> opened_;
  std::map<char32_t, FT_Face> by_letter_;
};

Fonts& fonts() {
  static Fonts all;
  return all;
}

}  // namespace

bool can_spell(const std::string& text) {
  const std::scoped_lock lock(fonts().mutex);
  return std::ranges::all_of(letters_of(text), [](char32_t letter) { return fonts().face_with(letter) != nullptr; });
}

Lettering spell(const std::string& text, int size) {
  const std::scoped_lock lock(fonts().mutex);
  // Accents reach a whole size above the baseline, and tails three tenths below it.
  const int height = size + (3 * size + 9) / 10;
  std::vector<std::uint8_t> columns;
  int pen = 0;
  for (char32_t letter : in_drawing_order(letters_of(text))) {
    if (fonts().face_with(letter) == nullptr) letter = '?';
    FT_Face face = fonts().face_with(letter);
    if (FT_Set_Pixel_Sizes(face, 0, size) != 0 ||
        FT_Load_Char(face, letter, FT_LOAD_RENDER | FT_LOAD_TARGET_LIGHT | FT_LOAD_NO_BITMAP) != 0)
      continue;
    const FT_GlyphSlotRec& glyph = *face->glyph;
    const int left = std::max(0, pen + glyph.bitmap_left);
    const auto width = static_cast<int>(glyph.bitmap.width);
    pen += static_cast<int>((glyph.advance.x + 32) / 64);
    columns.resize(std::max<std::size_t>(columns.size(), std::size_t{1} * std::max(pen, left + width) * height));
    for (int row = 0; row < static_cast<int>(glyph.bitmap.rows); ++row) {
      const int y = size - glyph.bitmap_top + row;
      for (int x = 0; y >= 0 && y < height && x < width; ++x) {
        std::uint8_t& covered = columns[(left + x) * height + y];
        covered = std::max(covered, glyph.bitmap.buffer[row * glyph.bitmap.pitch + x]);
      }
    }
  }
  Lettering lettering{static_cast<int>(columns.size()) / height, height, columns};
  for (int at = 0; at < std::ssize(columns); ++at)
    lettering.coverage[at % height * lettering.width + at / height] = columns[at];
  return lettering;
}

}  // namespace detquant

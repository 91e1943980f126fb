#include "data/folder_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Images : public InFolder {
 protected:
  ImageSet find(const std::string& name) { return find_images({at(name)}); }
  std::string refusal(const std::string& name) {
    return refusal_of([&] { readable_images(find(name), workers, warnings); });
  }
};

TEST_F(Images, AreFoundInNestedFoldersAmongLitter) {
  put_images({"in/b.JPG", "in/a [50%].Png", "in/sub/寝室.jpeg", "in/frame", "in/._a.jpg", "in/.cache/c.png",
              "in/__MACOSX/d.png"});
  put("in/Thumbs.db", "litter");
  put("in/b.txt", "0 0.5 0.5 1 1");
  std::filesystem::create_directory_symlink(at("in"), at("in/sub/loop"));
  EXPECT_EQ(names_of(find("in")), (Names{"in/a [50%].Png", "in/b.JPG", "in/frame", "in/sub/寝室.jpeg"}));
}

TEST_F(Images, ComeOnceEachInOrderOfName) {
  put_images({"in/a.png", "in/b.png"});
  std::filesystem::create_directory_symlink(at("in"), at("link"));
  EXPECT_EQ(names_of(find_images({at("in/b.png"), at("link"), at("in")})), (Names{"in/a.png", "in/b.png"}));
}

TEST_F(Images, AreReadFromAnUntidyList) {
  put_images({"in/a.png", "in/b c.png", "in/d.png", "in/unlisted.png"});
  put("list.txt", "\xEF\xBB\xBFin\\a.png\r\n\r\n./in/b c.png  \r\n \t\r\n" + at("in/d.png").string());
  EXPECT_EQ(names_of(find("list.txt")), (Names{"in/a.png", "in/b c.png", "in/d.png"}));
}

TEST_F(Images, AreRefusedWithTheCause) {
  put("none/notes.md", "");
  put("other/a.webp", "RIFF");
  put("broken/a.png", "");
  put("broken/b.png", "");
  put("list.txt", "\r\nlost.png\r\n");
  put("blank.txt", "\n");
  put("film.mp4", "film");
  EXPECT_THAT(refusal("missing"), HasSubstr("missing: cannot read it: No such file"));
  EXPECT_THAT(refusal("none"), HasSubstr("none: there are no JPEG or PNG images"));
  EXPECT_THAT(refusal("other"), HasSubstr("only .webp files"));
  EXPECT_THAT(refusal("broken"), HasSubstr("none of the 2 images can be read"));
  EXPECT_THAT(refusal("list.txt"), HasSubstr("list.txt: line 2: cannot read"));
  EXPECT_THAT(refusal("blank.txt"), HasSubstr("names no images"));
  EXPECT_THAT(refusal("film.mp4"), HasSubstr("film.mp4: expected a JPEG or PNG"));
}

TEST_F(Images, InMemoryAreChecked) {
  const std::vector<ImageSource> good{Image{1, 1, {1, 2, 3}}};
  EXPECT_THAT(load_image(draw_images(find_images(good), 5, workers, warnings).at(0)).rgb, ElementsAre(1, 2, 3));
  EXPECT_THAT(refusal_of([] { find_images({Image{2, 1, {1, 2, 3}}}); }), HasSubstr("take 6 bytes, but it has 3"));
  EXPECT_THAT(refusal_of([] { find_images({Image{}}); }), HasSubstr("no pixels"));
}

TEST_F(Images, ThatCannotBeReadAreSkippedByName) {
  put_images({"in/a.png", "in/z.png"});
  put("in/cut.png", encode(Png{}).substr(0, 40));
  put("in/other.webp", "RIFF");
  EXPECT_EQ(names_of(readable_images(find("in"), workers, warnings)), (Names{"in/a.png", "in/z.png"}));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut.png"), HasSubstr("other.webp")));
}

TEST_F(Images, AreDrawnAlikeOnAnyNumberOfThreadsAndOpenedOnlyAsNeeded) {
  for (int index = 10; index < 30; ++index) put_images({fmt::format("in/{}.png", index)});
  const Names order = names_of(draw_images(find("in"), 99, workers, warnings));
  ASSERT_EQ(order.size(), 20U);
  EXPECT_FALSE(std::ranges::is_sorted(order));
  put(order[1], "");
  put(order[4], "");
  for (const int threads : {1, 4}) {
    warnings.clear();
    EXPECT_EQ(names_of(draw_images(find("in"), 3, Workers({.threads = threads}), warnings)),
              (Names{order[0], order[2], order[3]}));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr(order[1])));
  }
}

}  // namespace
}  // namespace detquant::fixtures

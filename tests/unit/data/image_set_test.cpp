#include "data/folder_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Images : public InFolder {
 protected:
  ImageSet find(const std::string& name) { return images_in({at(name)}); }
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
  EXPECT_EQ(names_of(images_in({at("in/b.png"), at("link"), at("in")})), (Names{"in/a.png", "in/b.png"}));
}

TEST_F(Images, AreReadFromAnUntidyList) {
  put_images({"in/a.png", "in/b c.png", "in/d.png", "in/unlisted.png"});
  put("list.txt", "\xEF\xBB\xBFin\\a.png\r\n\r\n./in/b c.png  \r\n \t\r\n" + at("in/d.png").string());
  EXPECT_EQ(names_of(find("list.txt")), (Names{"in/a.png", "in/b c.png", "in/d.png"}));
}

TEST_F(Images, InAListMayBeQuotedOrFoldersOrRelativeToTheWorkingDirectory) {
  put_images({"in/a.png", "in/sub/b.png", "c.png"});
  const std::string from_here = std::filesystem::relative(at("c.png"));
  put("in/list.txt", "# Day 1\r\"a.png\"\rsub\r" + from_here);
  EXPECT_EQ(readable_images(find("in/list.txt"), workers, warnings).size(), 3U);
}

TEST_F(Images, AreMatchedByGlobs) {
  put_images({"in/a1.png", "in/b2.png", "in/.c3.png", "in/x/y/a4.png", "trip [1]/a5.png"});
  put("in/a1.txt", "0 0.5 0.5 1 1");
  EXPECT_EQ(names_of(find("in/*.png")), (Names{"in/a1.png", "in/b2.png"}));
  EXPECT_EQ(names_of(find("in/[ax]*")), (Names{"in/a1.png", "in/x/y/a4.png"}));
  EXPECT_EQ(names_of(find("**/a?.png")), (Names{"in/a1.png", "in/x/y/a4.png", "trip [1]/a5.png"}));
  EXPECT_EQ(names_of(find("trip [1]/*")), Names{"trip [1]/a5.png"});
}

TEST_F(Images, WithLabelsAreTakenWithoutTheVideosBesideThem) {
  put_images({"in/a.png"});
  put("in/clip.mp4", "film");
  EXPECT_EQ(names_of(images_in({at("in")}, {.labelled = true})), Names{"in/a.png"});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("clip.mp4")));
}

TEST_F(Images, OfADataYamlAreItsTrainingOrValidationSet) {
  put_images({"set/train/images/a.png", "set/valid/images/b.png", "set/more/c.png"});
  put("set/more.txt", "./more/c.png");
  const auto split = [&](const std::string& name, const std::string& text, Split which) {
    Names stems;
    for (const ImageRef& image : images_in({put(name, text)}, {which})) stems.push_back(std::get<0>(image).stem());
    return stems;
  };
  const std::string usual = "path: set\ntrain: [train/images, more.txt]\nval: valid\\images\n";
  EXPECT_EQ(split("data.yaml", usual, Split::train), (Names{"c", "a"}));
  EXPECT_EQ(split("data.yaml", usual, Split::val), Names{"b"});
  EXPECT_EQ(split("set/roboflow.yaml", "train: ../train/images\nval: ../valid/images", Split::val), Names{"b"});
  EXPECT_EQ(split("set/moved.yaml", "path: /content/gone\ntrain: ''\nval: valid/images", Split::train), Names{"b"});
  EXPECT_THAT(refusal(put("a.yaml", "path: set\nval: lost")), HasSubstr("a.yaml: it names lost, but there is nothing"));
  EXPECT_THAT(refusal(put("a.yaml", "names: [cat]")), HasSubstr("it has no \"train\" or \"val\" images"));
  EXPECT_THAT(refusal(put("a.yaml", "val: {a: b}")), HasSubstr("\"val\" must be a path or a list of paths"));
}

TEST_F(Images, AreRefusedWithTheCause) {
  put("none/notes.md", "");
  put("other/a.heic", "ftyp");
  put("broken/a.png", "");
  put("broken/b.png", "");
  put("list.txt", "\r\nlost.png\r\n");
  put("blank.txt", "\n");
  put("notes.pdf", "%PDF");
  EXPECT_THAT(refusal("missing"), HasSubstr("missing: cannot read it: No such file"));
  EXPECT_THAT(refusal("none"), HasSubstr("none: there are no JPEG, PNG, BMP, TIFF or WebP images"));
  EXPECT_THAT(refusal("other"), HasSubstr("only .heic files"));
  EXPECT_THAT(refusal("broken"), HasSubstr("none of the 2 images can be read"));
  EXPECT_THAT(refusal("list.txt"), HasSubstr("list.txt: line 2: cannot read"));
  EXPECT_THAT(refusal("blank.txt"), HasSubstr("names no images"));
  EXPECT_THAT(refusal("notes.pdf"), HasSubstr("notes.pdf: expected a JPEG, PNG, BMP, TIFF or WebP image, a video"));
  EXPECT_THAT(refusal("none/*.jpg"), HasSubstr("*.jpg: no file has this name, or matches it"));
  EXPECT_THAT(refusal("none/*"), HasSubstr("images among the files that match"));
  EXPECT_THAT(refusal(put("wide.txt", bytes({0xFF, 0xFE, 'a', 0}))), HasSubstr("wide.txt: it is not UTF-8 text"));
}

TEST_F(Images, InMemoryAreChecked) {
  const std::vector<ImageSource> good{Image{1, 1, {1, 2, 3}}};
  EXPECT_THAT(load_image(draw_images(images_in(good), 5, workers, warnings).at(0)).rgb, ElementsAre(1, 2, 3));
  EXPECT_THAT(refusal_of([&] { images_in({Image{2, 1, {1, 2, 3}}}); }), HasSubstr("take 6 bytes, but it has 3"));
  EXPECT_THAT(refusal_of([&] { images_in({Image{}}); }), HasSubstr("no pixels"));
}

TEST_F(Images, ThatCannotBeReadAreSkippedByName) {
  put_images({"in/a.png", "in/z.png"});
  put("in/cut.png", encode(Png{}).substr(0, 40));
  put("in/other.tiff", "II*");
  EXPECT_EQ(names_of(readable_images(find("in"), workers, warnings)), (Names{"in/a.png", "in/z.png"}));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut.png"), HasSubstr("other.tiff")));
}

TEST_F(Images, AreDrawnFromAllOfALargeSet) {
  std::vector<ImageSource> sources;
  for (int index = 0; index < 1000; ++index)
    sources.emplace_back(Image{1, 1, std::vector<std::uint8_t>(3, index / 250)});
  std::vector<int> by_quarter(4);
  for (const ImageRef& image : draw_images(images_in(sources), 96, workers, warnings)) {
    ++by_quarter[load_image(image).rgb[0]];
  }
  EXPECT_THAT(by_quarter, testing::Each(testing::Gt(12)));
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

#include <thread>

#include "core/pipeline.hpp"
#include "data/folder_fixture.hpp"
#include "detquant/report.hpp"
#include "report/writers/detection_writer.hpp"
#include "report/writers/draw.hpp"
#include "report/writers/font.hpp"

namespace detquant::fixtures {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const DetectedObject cat{{10, 12, 30, 18}, 0.5F, 11, "cat"};

Image black(int width, int height) { return {width, height, std::vector<std::uint8_t>(3UL * width * height)}; }

Image drawn(Image image, const std::vector<DetectedObject>& objects) {
  draw_detections(image, objects);
  return image;
}

bool is_black(const Image& image, int x, int y) {
  const std::uint8_t* pixel = &image.rgb[3UL * (y * image.width + x)];
  return pixel[0] + pixel[1] + pixel[2] == 0;
}

TEST(Drawing, OutlinesTheBoxFromInsideWithATagOnTop) {
  const Image image = drawn(black(100, 40), {{{10, 17, 30, 23}, 0.5F, 11, "cat"}});
  std::vector<int> painted;
  for (int x = 0; x < image.width; ++x) {
    if (!is_black(image, x, 20)) painted.push_back(x);
  }
  EXPECT_THAT(painted, ElementsAre(10, 11, 28, 29));
  EXPECT_FALSE(is_black(image, 10, 2));
  EXPECT_TRUE(is_black(image, 10, 1));
  EXPECT_TRUE(is_black(image, 20, 23));
}

TEST(Drawing, MovesATagThatWouldCoverABetterOne) {
  const DetectedObject best{{10, 20, 90, 90}, 0.9F, 1, "cat"};
  const Image alone = drawn(black(100, 100), {best});
  const Image both = drawn(black(100, 100), {best, {{14, 22, 60, 90}, 0.5F, 2, "dog"}});
  EXPECT_TRUE(
      std::ranges::equal(std::span(alone.rgb).first(3UL * 100 * 20), std::span(both.rgb).first(3UL * 100 * 20)));
  EXPECT_FALSE(is_black(both, 17, 35));
}

TEST(Drawing, StaysInsideAnImageSmallerThanItsTag) {
  EXPECT_FALSE(is_black(drawn(black(1, 1), {{{0, 0, 1, 1}, 1, 0, "a long name"}}), 0, 0));
}

TEST(Drawing, GivesTheIndexWhereItCannotSpellTheName) {
  const auto tagged = [](const std::string& name) { return drawn(black(99, 30), {{cat.box, 1, 7, name}}).rgb; };
  // The last two of a plane's code points are no letters, so no font has them.
  EXPECT_EQ(tagged("b\U0010FFFEr"), tagged("7 b?r"));
  EXPECT_NE(tagged("bär"), tagged("bår"));
  EXPECT_NE(tagged("кот"), tagged("кит"));
  // The first letter of a Hebrew word is on its right, so the line starts with its last.
  const auto first_columns = [](const std::string& text) {
    const Lettering line = spell(text, 20);
    return std::vector(line.coverage.begin() + 12L * line.width, line.coverage.begin() + 12L * line.width + 10);
  };
  EXPECT_EQ(first_columns("וש"), first_columns("ש"));
  EXPECT_NE(tagged("bar"), tagged("ban"));
}

class Writers : public InFolder {
 protected:
  /// Writes a cat for each image.
  std::unique_ptr<DetectionWriter> unfinished(const std::string& source, const std::string& output) {
    const std::vector<ImageSource> sources{at(source)};
    PictureStream pictures(sources, std::nullopt, warnings);
    auto writer = open_writer({at(output), pictures, pictures.files(), 80});
    for (Picture& picture : pictures.take(pictures.size(), warnings)) {
      picture.pixels = load_image(picture.file);
      writer->write(picture, writer->render(picture, {picture.file.filename(), {}, {40, 20}, {cat}}));
    }
    return writer;
  }
  void write(const std::string& source, const std::string& output) { unfinished(source, output)->finish(warnings); }
  std::string refusal(const std::string& source, const std::string& output) {
    return refusal_of([&] { write(source, output); });
  }
};

TEST_F(Writers, GiveOneJsonLineAnImage) {
  put_images({"a.png"});
  write("a.png", "new/out.jsonl");
  EXPECT_EQ(read_file(at("new/out.jsonl")),
            R"({"file":"a.png","frame":null,"size":[40,20],"detections":)"
            R"([{"box":[10,12,30,18],"score":0.5,"class_index":11,"class_name":"cat"}]})"
            "\n");
}

TEST_F(Writers, GiveCocoResultsWithCocoIds) {
  put_images({"in/0042.png", "in/b.png"});
  write("in", "out.json");
  EXPECT_EQ(read_file(at("out.json")), R"([
{"image_id": 42, "category_id": 13, "bbox": [10, 12, 20, 6], "score": 0.5},
{"image_id": "b", "category_id": 13, "bbox": [10, 12, 20, 6], "score": 0.5}
]
)");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("is text: \"b\"")));
  put_images({"in/sub/42.png"});
  EXPECT_THAT(refusal("in", "out.json"), HasSubstr("would both have the \"image_id\" 42"));
}

TEST_F(Writers, KeepSubfoldersAndWhatWasInTheFolder) {
  put_images({"in/x/a.png", "in/y/a.png", "in/y/frame", "out/old.png"});
  write("in", "out");
  for (const char* name : {"out/old.png", "out/x/a.png", "out/y/a.png", "out/y/frame.jpg"})
    EXPECT_TRUE(std::filesystem::exists(at(name))) << name;
  EXPECT_EQ(names_of(images_in({at("out")})), Names{"out/old.png"});  // What was drawn is no photo to work on.
  EXPECT_EQ(load_image(at("out/x/a.png")).rgb, drawn(black(40, 20), {cat}).rgb);
}

TEST_F(Writers, LeaveNoTraceUnlessFinished) {
  put_images({"a.png"});
  write("a.png", "out/old.jsonl");
  const std::string old = read_file(at("out/old.jsonl"));
  put_images({"b.png"});
  for (const char* output : {"out/old.jsonl", "out/a.json", "out/a.jpg", "out/new/deep"}) unfinished("b.png", output);
  EXPECT_EQ(read_file(at("out/old.jsonl")), old);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(at("out")), {}), 1);
}

TEST_F(Writers, ReplaceTheirOwnPicturesButNoOthers) {
  put_images({"day1/a.png", "day2/a.png"});
  EXPECT_THAT(refusal("day1", "day2"), HasSubstr("not the result of this same job"));
  write("day1", "out");
  EXPECT_EQ(refusal("day1", "out"), "no refusal");
  EXPECT_THAT(refusal("day2", "out"), HasSubstr("--overwrite"));
  EXPECT_THAT(refusal("day1", put("labels.json", R"({"images": []})")), HasSubstr("--overwrite"));
}

TEST_F(Writers, RefuseWithTheCause) {
  put_images({"in/a.png", "in/b.png"});
  EXPECT_THAT(refusal("in", "in"), HasSubstr("a.png: it is an input of this run"));
  EXPECT_THAT(refusal("in/a.png", "in/../in/a.png"), HasSubstr("it is an input of this run"));
  EXPECT_THAT(refusal("in", "out.png"), HasSubstr("one picture cannot hold 2 images"));
  EXPECT_THAT(refusal("in", "out.csv"), HasSubstr("out.csv: detect writes a picture"));
  EXPECT_THAT(refusal("in", "in/a.png/out"), HasSubstr("it is not a folder"));
}

TEST(DetectSummary, CountsByClass) {
  const DetectResult result{.output = "out.mp4",
                            .head = {"yolov5", "YOLOv5", 80},
                            .images = 1,
                            .detections = 5,
                            .classes = {{0, "person", 3}, {7, "7", 2}},
                            .fps = 12.34};
  for (const char* part : {"5 objects in 1 image", "person (3), class 7 (2)", "12.3 frames per second", "out.mp4"}) {
    EXPECT_THAT(to_text(result), HasSubstr(part));
  }
}

/// Counts to 200 on four threads, and returns the most batches that were under way at once.
int count_up(std::vector<int>& given, int failing) {
  int taken = 0;
  int most = 0;
  std::atomic<int> under_way = 0;
  const auto take = [&] {
    if (taken == 200) return std::vector<int>();
    most = std::max(most, ++under_way);
    return std::vector{taken++};
  };
  const auto work = [&](const std::vector<int>& batch) {
    if (batch[0] == failing) fail("failed at {}", failing);
    if (batch[0] % 7 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return batch[0];
  };
  run_pipeline(Workers({.threads = 4}), 200, take, work, [&](int number) {
    given.push_back(number);
    --under_way;
  });
  return most;
}

TEST(Pipeline, KeepsTheOrderAndOneBatchAThread) {
  std::vector<int> given;
  EXPECT_LE(count_up(given, -1), 4);
  EXPECT_EQ(given.size(), 200U);
  EXPECT_TRUE(std::ranges::is_sorted(given));
}

TEST(Pipeline, StopsAtAFailure) {
  std::vector<int> given;
  EXPECT_EQ(refusal_of([&] { count_up(given, 0); }), "failed at 0");
  EXPECT_THAT(given, IsEmpty());
}

}  // namespace
}  // namespace detquant::fixtures

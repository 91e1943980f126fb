// A limit on the size of files stands in for a full disk, and its signal for a kill in the middle of a write.
#include <sys/resource.h>

#include <csignal>

#include "core/draft.hpp"
#include "data/folder_fixture.hpp"
#include "verbs/checks.hpp"

namespace detquant::fixtures {
namespace {

namespace fs = std::filesystem;

class Outputs : public InFolder {
 protected:
  Outputs() { getrlimit(RLIMIT_FSIZE, &usual_); }

  void on_full_disk(void (*handler)(int), const std::function<void()>& write) const {
    const rlimit small{100, usual_.rlim_max};
    const auto before = std::signal(SIGXFSZ, handler);
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string refusal = refusal_of(write);
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, before);
    EXPECT_THAT(refusal, testing::HasSubstr("old: cannot write it"));
  }

  void write_whole() const {
    Draft draft;
    draft.write(at("old"), std::string(1000, 'x'));
    draft.commit();
  }

  void write_in_parts() const {
    Draft draft;
    for (const auto& [name, size] : {std::pair("new", 10), std::pair("old", 1000)}) {
      DraftFile file(draft, at(name));
      file.write(std::string(size, 'x'));
      file.close();
    }
    draft.commit();
  }

 private:
  rlimit usual_{};
};

TEST_F(Outputs, AFullDiskChangesNothing) {
  put("old", "kept");
  on_full_disk(SIG_IGN, [&] { write_whole(); });
  on_full_disk(SIG_IGN, [&] { write_in_parts(); });
  EXPECT_EQ(read_file(at("old")), "kept");
  EXPECT_EQ(std::distance(fs::directory_iterator(at("")), {}), 1);
}

using OutputsDeathTest = Outputs;

TEST_F(OutputsDeathTest, AKillLeavesOnlyHiddenDrafts) {
  put("old", "kept");
  const auto die = [](int) { std::raise(SIGKILL); };
  EXPECT_EXIT(on_full_disk(die, [&] { write_whole(); }), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EXIT(on_full_disk(die, [&] { write_in_parts(); }), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(at("old")), "kept");
  for (const fs::path& entry : fs::directory_iterator(at("")))
    EXPECT_THAT(entry.filename().string(), testing::AnyOf("old", testing::StartsWith(".detquant-")));
}

TEST_F(Outputs, APrivateFileStaysPrivate) {
  const fs::perms own = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(put("old", "kept"), own);
  write_whole();
  EXPECT_EQ(fs::status(at("old")).permissions(), own);
  write_in_parts();
  EXPECT_EQ(fs::status(at("old")).permissions(), own);
}

TEST_F(Outputs, NoNameOfAnInputIsTaken) {
  const fs::path input = put("in/model", "kept");
  fs::create_symlink(input, at("soft"));
  fs::create_hard_link(input, at("hard"));
  fs::create_directory_symlink(at("in"), at("folder"));
  const auto is_refused = testing::HasSubstr("it is an input of this run");
  for (const char* name : {"soft", "hard", "folder/model", "in/../in/model"}) {
    EXPECT_THAT(refusal_of([&] { check_output(at(name), {}, Job("any", 0, {input}, true)); }), is_refused);
    EXPECT_THAT(refusal_of([&] { check_output(input, {}, Job("any", 0, {at(name)}, true)); }), is_refused);
  }
}

TEST_F(Outputs, LabelsInFoldersAndListsAreInputs) {
  put("labels/deep/a.txt", "0 0.5 0.5 1 1");
  const Job job("any", 0, files_read({}, {at("list"), Image()}, {at("labels")}), true);
  const auto refusal = [&](const fs::path& output) { return refusal_of([&] { check_output(output, {".txt"}, job); }); };
  EXPECT_THAT(refusal(at("labels/deep/a.txt")), testing::HasSubstr("it is an input"));
  EXPECT_THAT(refusal(put("list", "photos/a")), testing::HasSubstr("it is an input"));
  EXPECT_EQ(refusal(put("report.txt", "from the last run")), "no refusal");
}

TEST_F(Outputs, OnlyTheSameJobsUnchangedResultIsReplaced) {
  const Job job("inspect", 1, {}, false);
  const auto is_free = [&](const Job& later) { return refusal_of([&] { later.claim(at("a.yaml")); }) == "no refusal"; };
  std::string text = "version: 1\n";
  write_output(at("a.yaml"), text, job);
  EXPECT_TRUE(is_free(job));
  EXPECT_FALSE(is_free({"inspect", 2, {}, false}));
  EXPECT_FALSE(is_free({"quantize", 1, {}, false}));
  put("a.yaml", "classes: [edited]\n" + text);
  EXPECT_FALSE(is_free(job));
  EXPECT_TRUE(is_free({"inspect", 2, {}, true}));
}

TEST_F(Outputs, AStampedPictureDecodesAsBefore) {
  const std::string plain = encode(Png{.width = 4, .height = 2});
  const fs::path file = put("a.png", stamped(plain, {.job = 7, .passed = false}));
  EXPECT_EQ(load_image(file).rgb, load_image(put("b.png", plain)).rgb);
  EXPECT_THAT(stamp_of(file), testing::Optional(testing::FieldsAre(7, 0, 0, false)));
  EXPECT_FALSE(has_stamp(at("b.png")));
}

TEST_F(Outputs, FilesAppearTogetherOrNotAtAll) {
  put("a/old", "kept");
  {
    Draft draft;
    for (const char* name : {"a/new", "a/old", "b/late"}) draft.write(at(name), "replaced");
    put("b/late/in the way", "");
    EXPECT_THAT(refusal_of([&] { draft.commit(); }), testing::HasSubstr("late"));
  }
  EXPECT_EQ(read_file(at("a/old")), "kept");
  EXPECT_EQ(std::distance(fs::directory_iterator(at("a")), {}), 1);
}

}  // namespace
}  // namespace detquant::fixtures

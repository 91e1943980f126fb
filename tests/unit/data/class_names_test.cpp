#include "data/labels/class_names.hpp"

#include "data/folder_fixture.hpp"

namespace detquant::fixtures {
namespace {

using testing::HasSubstr;

class ClassNames : public InFolder {
 protected:
  Names read(const std::string& name, const std::string& content) { return read_class_names(put(name, content)); }
  std::string refusal(const std::string& name, const std::string& content) {
    return refusal_of([&] { read(name, content); });
  }
};

TEST_F(ClassNames, ComeFromTextYamlOrCoco) {
  const Names expected{"cat", "hot dog"};
  EXPECT_EQ(read("coco.names", "\xEF\xBB\xBF cat\r\n\r\nhot dog \r\n"), expected);
  EXPECT_EQ(read("data.yaml", "nc: 2\r\nnames: ['cat', hot dog]\r\n"), expected);
  EXPECT_EQ(read("DATA.YML", "Names:\n  1: hot dog\n  '0': cat\n"), expected);
  EXPECT_EQ(read("coco.json", R"({"images": [], "annotations": [],
                                  "categories": [{"id": 9, "name": "hot dog"}, {"id": 2, "name": "cat"}]})"),
            expected);
  EXPECT_EQ(read("data.yaml", "names: [null, no, 7]"), (Names{"null", "no", "7"}));
}

TEST_F(ClassNames, AreRefusedWithTheCause) {
  EXPECT_THAT(refusal("a.txt", "\n"), HasSubstr("a.txt: it names no classes"));
  EXPECT_THAT(refusal("a.yaml", "nc: 2"), HasSubstr("a.yaml: it names no classes"));
  EXPECT_THAT(refusal("a.yaml", "names: {1: cat}"), HasSubstr("has no class 0"));
  EXPECT_THAT(refusal("a.yaml", "names: {0: cat, 0: dog}"), HasSubstr("class 0 twice"));
  EXPECT_THAT(refusal("a.yaml", "names: {cat: 0}"), HasSubstr("\"cat\", which is no class index"));
  EXPECT_THAT(refusal("a.yaml", "names: cat"), HasSubstr("must be a list"));
  EXPECT_THAT(refusal("a.yaml", "nc: 1\nnames: [cat"), HasSubstr("not valid YAML"));
}

}  // namespace
}  // namespace detquant::fixtures

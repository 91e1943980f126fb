#include <fmt/format.h>
#include <yaml-cpp/binary.h>

#include "formats/dump.hpp"
#include "fuzz/targets/target.hpp"
#include "fuzz/targets/zip.hpp"

namespace detquant::fuzz {
namespace {

std::string polygraphy_dump_of(const std::string& file) {
  const std::string run =
      fmt::format(R"({{"outputs": {{"y": {{"values": {{"array": "{}"}}}}}}}})",
                  YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(file.data()), file.size()));
  return fmt::format(R"({{"lst": [["onnxrt", [{0}, {0}]], ["trt", [{0}]]]}})", run);
}

void read_json_dump(const std::string& bytes, const std::filesystem::path& folder) {
  if (auto dump = read_dump(put_file(folder / "dump.json", bytes), bytes.size() % 2 == 0)) split_runs(*dump, 2);
}

}  // namespace

Target dumps_target() {
  const std::string array = write_npy(Tensor(DType::float16, {2, 1}));
  return {"dumps",
          {polygraphy_dump_of(array), polygraphy_dump_of(zip_of({{"arr_0.npy", array}}, true)),
           R"([{"name": "a\"", "dimensions": "2x2", "values": [1, -inf, nan, 2.5e3]},)"
           R"( {"name": "b", "dimensions": "0x4", "values": []}])"},
          read_json_dump};
}

}  // namespace detquant::fuzz

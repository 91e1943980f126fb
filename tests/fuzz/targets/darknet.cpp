#include "formats/darknet/darknet.hpp"

#include "detquant/error.hpp"
#include "formats/darknet/metadata.hpp"
#include "fuzz/targets/target.hpp"

namespace detquant::fuzz {
namespace {

constexpr const char* every_layer = R"([net]
width=32
height=32
channels=3
letter_box=1
[convolutional]
batch_normalize=1
filters=4
size=3
stride=2
pad=1
activation=mish
[conv]
filters=4
size=3
groups=2
dilation=2
padding=1
activation=swish
[shortcut]
from=-2
activation=leaky
[route]
layers=-1,0
groups=2
group_id=1
[maxpool]
size=2
stride_x=2
stride_y=2
[dropout]
[convolutional]
filters=6
activation=linear
[yolo]
mask=1
anchors=4,5, 8,9
classes=1
num=2
scale_x_y=1.05
[route]
layers=-2
[upsample]
stride=2
[yolo]
mask=0
anchors=4,5, 8,9
classes=1
)";

constexpr const char* one_layer =
    "[net]\nwidth=2\nheight=2\n[conv]\nfilters=6\n[yolo]\nanchors=1,1\nclasses=1\nnew_coords=1";

/// The cfg file, and after a zero byte the weights. Without those it gets as many as it needs.
void read_darknet_files(const std::string& bytes, const std::filesystem::path& folder) {
  constexpr std::size_t header = 16;
  constexpr std::size_t most_weights = 100'000;
  const std::size_t end = bytes.find('\0');
  const ModelSource source{put_file(folder / "net.cfg", bytes.substr(0, end))};
  put_file(folder / "net.weights", end == std::string::npos ? std::string(header, 0) : bytes.substr(end + 1));
  const auto read = [&] { stored_yolo_layers(read_darknet(source, {.raw = bytes.size() % 2 == 0})); };
  try {
    read();
  } catch (const Error& error) {
    constexpr std::string_view lead = ".cfg needs ";
    const std::size_t at = std::string_view(error.what()).find(lead);
    if (end != std::string::npos || at == std::string_view::npos) throw;
    const std::size_t needed = std::strtoull(error.what() + at + lead.size(), nullptr, 10);
    if (needed > most_weights) throw;
    put_file(folder / "net.weights", std::string(header + needed * sizeof(float), 0));
    read();
  }
}

}  // namespace

Target darknet_target() {
  const std::string weights = std::string(16, 0) + std::string(24 * sizeof(float), '?');
  return {"darknet", {every_layer, one_layer, one_layer + ('\0' + weights)}, read_darknet_files};
}

}  // namespace detquant::fuzz

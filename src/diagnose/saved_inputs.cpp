#include "diagnose/saved_inputs.hpp"

#include <fmt/ranges.h>

#include "core/draft.hpp"
#include "formats/dump.hpp"

namespace detquant {

SavedInputs save_inputs(const Detector& model, const Preprocess& preprocess, const ImageSet& images,
                        const std::filesystem::path& place, const std::vector<std::filesystem::path>& kept) {
  SavedInputs saved{extension_of(place) == ".json" ? place : place / "inputs.json"};
  Draft draft(saved.polygraphy.parent_path(), kept);
  DraftFile list(draft, saved.polygraphy.filename());
  for (std::size_t batch = 0; batch < model.input.batches(images); ++batch) {
    const Tensors inputs = model.input.feed(model.input.load_batch(images, batch), preprocess);
    list.write(batch == 0 ? "[" : ",\n");
    list.write(polygraphy_inputs(inputs));
    Names words;
    for (const auto& [name, tensor] : inputs) {
      // By number, since a tensor's name need not be one for a file.
      const std::string file = fmt::format("{}.{}{}.raw", saved.polygraphy.stem().string(), batch,
                                           inputs.size() > 1 ? fmt::format(".{}", words.size()) : "");
      DraftFile raw(draft, file);
      raw.write({reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()});
      raw.close();
      // trtexec splits at colons, except within single quotes.
      words.push_back(fmt::format("{0}{1}{0}:{2}", name.find(':') == std::string::npos ? "" : "'", name,
                                  (draft.folder() / file).string()));
    }
    saved.trtexec.push_back(fmt::format("{}", fmt::join(words, ",")));
  }
  list.write("]\n");
  list.close();
  draft.commit();
  return saved;
}

}  // namespace detquant

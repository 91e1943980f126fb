#include "diagnose/saved_inputs.hpp"

#include <fmt/ranges.h>

#include "formats/dump.hpp"

namespace detquant {

SavedInputs save_inputs(const DetectorModel& model, const Preprocess& preprocess, const ImageSet& images,
                        const std::filesystem::path& place, const Job& job, Draft& draft) {
  SavedInputs saved{extension_of(place) == ".json" ? place : place / "inputs.json"};
  const auto raw_file = [&](std::size_t batch, std::size_t input, std::size_t inputs) {
    // By number, since a tensor's name need not be one for a file.
    return std::filesystem::path(saved.polygraphy)
        .replace_extension(fmt::format("{}{}.raw", batch, inputs > 1 ? fmt::format(".{}", input) : ""));
  };
  // Polygraphy's own list has the same form, but no raw files beside it.
  const bool are_ours =
      opens_with(saved.polygraphy, "[{\"") && std::filesystem::exists(raw_file(0, 0, model.input.blank().size()));
  job.claim(saved.polygraphy, are_ours);
  DraftFile list(draft, saved.polygraphy);
  for (std::size_t batch = 0; batch < model.input.batches(images); ++batch) {
    const Tensors inputs = model.input.feed(model.input.load_batch(images, batch), preprocess);
    list.write(batch == 0 ? "[" : ",\n");
    list.write(polygraphy_inputs(inputs));
    Names words;
    for (const auto& [name, tensor] : inputs) {
      const std::filesystem::path file = raw_file(batch, words.size(), inputs.size());
      job.claim(file, are_ours);
      draft.write(file, {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()});
      // trtexec splits at colons, except within single quotes.
      words.push_back(
          fmt::format("{0}{1}{0}:{2}", name.find(':') == std::string::npos ? "" : "'", name, file.string()));
    }
    saved.trtexec.push_back(fmt::format("{}", fmt::join(words, ",")));
  }
  list.write("]\n");
  list.close();
  return saved;
}

}  // namespace detquant

#include <fmt/ranges.h>
#include <algorithm>

#include "data/images/preprocess_text.hpp"
#include "diagnose/boxes/links.hpp"
#include "diagnose/causes/box_mistakes.hpp"
#include "formats/darknet/metadata.hpp"

namespace detquant {
namespace {

constexpr std::size_t fewest_links = 3;  ///< One or two boxes may fit a mistake by chance.

template <typename Test>
BoxLinks those(BoxLinks links, Test test) {
  std::erase_if(links, std::not_fn(test));
  return links;
}

bool are_most(const BoxLinks& some, const BoxLinks& all) {
  return some.size() >= fewest_links && 3 * some.size() >= 2 * all.size();
}

std::string count_of(const BoxLinks& some, const BoxLinks& all) {
  return fmt::format("Of {} boxes that have the source's score but not its box, {}", all.size(), some.size());
}

std::optional<BoxFinding> restored_wrongly(const BoxLinks& wrong, const Preprocess& preprocess) {
  const std::string fix = fmt::format(
      "Undo what was done to the image ({}): take off any padding, then divide by the scale", name_of(preprocess.fit));
  const std::pair<std::optional<Fit>, const char*> mistakes[] = {
      {Fit::letterbox, "boxes go back to the image as if it had been centred on padding"},
      {Fit::corner, "boxes go back to the image as if it had no padding above or to the left"},
      {Fit::stretch, "boxes go back to the image as if it had been stretched"},
      {std::nullopt, "boxes are left in the pixels of the model's input"}};
  std::optional<BoxFinding> best;
  std::size_t most = 0;
  for (const auto& mistake : mistakes) {
    Preprocess assumed = preprocess;
    assumed.fit = mistake.first.value_or(preprocess.fit);
    const BoxLinks fitting = those(wrong, [&](const BoxLink& link) {
      return link.matches([&](const Box& box) { return mistake.first ? restore_box(box, link.image, assumed) : box; });
    });
    if (!are_most(fitting, wrong) || fitting.size() <= most) continue;
    most = fitting.size();
    best = {{"wrong_letterbox", mistake.second, fix}, count_of(fitting, wrong) + " land where that mistake puts them"};
  }
  return best;
}

std::optional<BoxFinding> strided_wrongly(const BoxLinks& wrong) {
  const auto factor_of = [](const BoxLink& link) {
    for (const double factor : {0.5, 2.0, 0.25, 4.0}) {
      const auto lands = [&](const Box& option) {
        return std::hypot(factor * Centred(option).x - link.got.x, factor * Centred(option).y - link.got.y) < 2;
      };
      if (std::ranges::any_of(link.options, lands)) return factor;
    }
    return 0.0;
  };
  const BoxLinks fitting = those(wrong, factor_of);
  if (!are_most(fitting, wrong)) return std::nullopt;
  return BoxFinding{wrong_stride(fmt::format("centres lie {:g} times as far from the corner as the source's",
                                             factor_of(fitting.front()))),
                    count_of(fitting, wrong) + " are off by a power of two"};
}

bool has_ratios(const BoxLink& link, std::array<double, 2> ratios, double tolerance = 0.02) {
  return std::abs(link.ratios()[0] / ratios[0] - 1) < tolerance &&
         std::abs(link.ratios()[1] / ratios[1] - 1) < tolerance;
}

/// For a model that came from a cfg file: the shifted mask that would give most of these sizes.
std::optional<std::string> shifted_mask(const BoxLinks& resized, const Graph& model) {
  std::optional<std::string> best;
  std::size_t most = resized.size() / 3;
  for (const YoloLayer& layer : stored_yolo_layers(model)) {
    const auto [low, high] = std::ranges::minmax(layer.mask);
    for (std::int64_t shift = -low; high + shift < std::ssize(layer.anchors) / 2; ++shift) {
      const auto by_mask = [&](const BoxLink& link) {
        return std::ranges::any_of(layer.mask, [&](std::int64_t place) {
          return has_ratios(link, {layer.anchors[2 * (place + shift)] / layer.anchors[2 * place],
                                   layer.anchors[2 * (place + shift) + 1] / layer.anchors[2 * place + 1]});
        });
      };
      const std::size_t count = std::ranges::count_if(resized, by_mask);
      if (count <= most) continue;
      most = count;
      Ints mask = layer.mask;
      for (std::int64_t& place : mask) place += shift;
      best = fmt::format("boxes have the sizes that mask={} gives, where the source's layer {} has mask={}",
                         fmt::join(mask, ","), layer.index, fmt::join(layer.mask, ","));
    }
  }
  return best;
}

std::optional<BoxFinding> sized_wrongly(const BoxLinks& wrong, const Graph& model) {
  const BoxLinks resized = those(wrong, [](const BoxLink& link) {
    return link.got.distance(link.wanted()) < 2 + 0.02 * link.wanted().width && !has_ratios(link, {1, 1}, 0.05);
  });
  if (!are_most(resized, wrong)) return std::nullopt;
  const std::string evidence = count_of(resized, wrong) + " have its centre and another size";
  if (const std::optional<std::string> mask = shifted_mask(resized, model))
    return BoxFinding{wrong_anchors(*mask), evidence};
  // An anchor scales all its boxes alike. exp(t) is never under (2 * sigmoid(t))^2, and their ratio changes with t.
  const auto count_alike = [&](const BoxLink& link, double tolerance) {
    return std::ranges::count_if(resized,
                                 [&](const BoxLink& other) { return has_ratios(other, link.ratios(), tolerance); });
  };
  const auto goes_one_way = [&](double sign) {
    return std::ranges::all_of(resized, [&](const BoxLink& link) {
      return std::ranges::all_of(link.ratios(), [&](double ratio) { return sign * (ratio - 1) > -0.01; });
    });
  };
  const BoxLinks slight = those(resized, [](const BoxLink& link) {
    return std::abs(std::log(link.ratios()[0])) < 0.1 || std::abs(std::log(link.ratios()[1])) < 0.1;
  });
  const BoxLinks repeated = those(resized, [&](const BoxLink& link) { return count_alike(link, 0.003) > 1; });
  if (2 * slight.size() > resized.size() && !are_most(repeated, resized) && (goes_one_way(1) || goes_one_way(-1))) {
    return BoxFinding{wrong_new_coords("sizes differ by ever-changing factors"), evidence};
  }
  const auto usual =
      std::ranges::max(resized, {}, [&](const BoxLink& link) { return count_alike(link, 0.02); }).ratios();
  return BoxFinding{wrong_anchors(fmt::format("sizes differ by fixed factors, most often {:.2f} across and {:.2f} down",
                                              usual[0], usual[1])),
                    evidence};
}

/// Finds a wrong scale_x_y: centres are off in both directions while sizes stay exact, which rounding cannot cause.
std::optional<BoxFinding> centred_wrongly(const BoxLinks& whole) {
  const auto slip_of = [](const BoxLink& link) { return link.got.distance(link.wanted()); };
  const BoxLinks slipped = those(whole, [&](const BoxLink& link) {
    const double slip = slip_of(link);
    return slip > 0.05 && slip < 48 &&
           slip > 10 * std::hypot(link.got.width - link.wanted().width, link.got.height - link.wanted().height);
  });
  const auto rightwards =
      std::ranges::count_if(slipped, [](const BoxLink& link) { return link.got.x > link.wanted().x; });
  if (slipped.size() < 2 * fewest_links || 2 * slipped.size() < whole.size() || rightwards == 0 ||
      rightwards == std::ssize(slipped))
    return std::nullopt;
  return BoxFinding{
      wrong_scale_x_y(fmt::format("centres are off by up to {:.1f} pixels of the input",
                                  slip_of(std::ranges::max(slipped, {}, slip_of)))),
      fmt::format("{} of {} boxes have the source's score and size, and another centre", slipped.size(), whole.size())};
}

}  // namespace

std::optional<BoxFinding> find_geometry_mistake(const std::vector<Sighting>& sightings, const Scorer& scorer,
                                                const Preprocess& preprocess, const Graph& model) {
  const BoxLinks links = link_by_score(sightings, scorer, preprocess);
  const BoxLinks wrong = those(links, [&](const BoxLink& link) {
    return !link.matches([&](const Box& box) { return restore_box(box, link.image, preprocess); });
  });
  const auto is_whole = [](const BoxLink& link) { return !link.is_clipped; };
  std::optional<BoxFinding> finding;
  if (20 * wrong.size() >= links.size()) {
    finding = restored_wrongly(wrong, preprocess);
    if (!finding) finding = strided_wrongly(those(wrong, is_whole));
    if (!finding) finding = sized_wrongly(those(wrong, is_whole), model);
  }
  return finding ? finding : centred_wrongly(those(links, is_whole));
}

}  // namespace detquant

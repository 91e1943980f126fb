// The extension behind the Python package. It converts arguments and nothing more: _core.pyi gives its types.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <exception>

#include "options/verbs.hpp"

namespace nb = nanobind;

namespace detquant {
namespace {

using Pixels = nb::ndarray<const std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;

/// Names in models and paths need not be UTF-8.
nb::object to_str(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

void set_model(ModelSource& model, nb::handle value) {
  if (!nb::isinstance<nb::bytes>(value)) {
    model.path = nb::cast<std::filesystem::path>(value);
    return;
  }
  const auto bytes = nb::borrow<nb::bytes>(value);
  model.bytes.emplace(bytes.c_str(), bytes.size());
}

Image to_image(const Pixels& pixels) {
  return {static_cast<int>(pixels.shape(1)),
          static_cast<int>(pixels.shape(0)),
          {pixels.data(), pixels.data() + pixels.size()}};
}

/// Copies each array as it comes, since a generator may refill one buffer.
std::vector<ImageSource> to_images(nb::handle images) {
  std::vector<ImageSource> sources;
  for (const nb::handle image : images) {
    if (nb::isinstance<nb::str>(image)) {
      sources.emplace_back(nb::cast<std::filesystem::path>(image));
    } else {
      sources.emplace_back(to_image(nb::cast<Pixels>(image)));
    }
  }
  return sources;
}

std::function<void(const Progress&)> to_callback(nb::handle progress) {
  return [progress](const Progress& step) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (progress.is_none()) return;
    const std::string stage(step.stage);
    progress(step.note.empty() ? stage : stage + ": " + std::string(step.note), step.done, step.total);
  };
}

/// The value has the form that the functions of _arguments.py give it.
void set_field(const options::Field& field, nb::handle value) {
  using namespace options;
  using std::filesystem::path;
  const Overloads set{
      [&](ModelSource* model) { set_model(*model, value); },
      [&](std::vector<ModelSource>* models) {
        for (const nb::handle model : value) set_model(models->emplace_back(), model);
      },
      [&](std::vector<ImageSource>* images) { *images = to_images(value); },
      [&](std::optional<Size>* size) {
        if (!value.is_none()) *size = {nb::cast<int>(value[0]), nb::cast<int>(value[1])};
      },
      [&](std::function<void(const Progress&)>* callback) { *callback = to_callback(value); },
      [&](const Choice& choice) {
        if (!value.is_none()) choice.set(nb::cast<std::size_t>(value));
      },
      [&](Channels channels) { *channels.values = nb::cast<std::vector<float>>(value); },
      [&](ClassNames names) {
        std::tie(names.description->names, names.description->names_file) =
            nb::cast<std::pair<std::vector<std::string>, path>>(value);
      },
      [&](Inputs inputs) { inputs.description->inputs = nb::cast<std::map<std::string, InputSource>>(value); },
      [&](ChannelOrder order) { *order.bgr = nb::cast<std::optional<bool>>(value); },
      [&](SharedWeights weights) { share_weights(*weights.models, nb::cast<path>(value)); },
      [&]<typename Value>(Value* plain) { *plain = nb::cast<Value>(value); },
  };
  std::visit(set, field);
}

/// A callback is borrowed from the arguments, which must outlive the options.
template <typename Options>
Options options_from(const std::string& function, const nb::dict& arguments) {
  Options given;
  for (const options::Option& option : options::options_of(given)) {
    const std::string name = option.python_name();
    const nb::object value = arguments[name.c_str()];
    try {
      set_field(option.field, value);
    } catch (const nb::cast_error&) {
      std::string message = function + "() cannot take ";
      throw nb::type_error(message.append(nb::repr(value).c_str()).append(" for ").append(name).c_str());
    }
  }
  return given;
}

/// Runs it without the GIL, and returns its JSON, its summary, its HTML and the model that it made, if it makes one.
template <typename Result, typename Options>
nb::tuple run_verb(const options::Verb& verb, Result (*function)(const Options&), const nb::dict& arguments) {
  const auto given = options_from<Options>(verb.name, arguments);
  const Result result = [&] {
    const nb::gil_scoped_release no_gil;
    return function(given);
  }();
  std::string html;
  if constexpr (requires { to_html(result); }) html = to_html(result);
  nb::list parts(nb::make_tuple(to_str(to_json(result)), to_str(to_text(result)), to_str(html)));
  if constexpr (requires { result.model.data(); }) {
    if (!verb.model_result.empty()) parts.append(nb::bytes(result.model.data(), result.model.size()));
  }
  return nb::tuple(parts);
}

nb::tuple run(const std::string& name, const nb::dict& arguments) {
  nb::tuple result;
  options::for_each_verb([&](const options::Verb& verb, auto function) {
    if (verb.name == name) result = run_verb(verb, function, arguments);
  });
  return result;
}

void raise_as_detquant_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    PyErr_SetObject(nb::module_::import_("detquant").attr("Error").ptr(), to_str(error.what()).ptr());
  }
}

void bind_input(nb::module_& module) {
  nb::class_<InputSource>(module, "Input")
      .def(
          "__init__",
          [](InputSource* self, const std::vector<double>& constant, const nb::iterable& data, const nb::bytes& npy,
             const std::vector<float>& mean, const std::vector<float>& std, std::optional<float> scale,
             std::optional<int> zero_point, const std::filesystem::path& made_by) {
            new (self) InputSource{constant,   to_images(data), {npy.c_str(), npy.size()}, mean, std, scale,
                                   zero_point, made_by};
          },
          nb::arg("constant"), nb::arg("data"), nb::arg("npy"), nb::arg("mean"), nb::arg("std"),
          nb::arg("scale").none(), nb::arg("zero_point").none(), nb::arg("made_by"));
}

nb::ndarray<nb::numpy, std::uint8_t> to_array(std::vector<std::uint8_t> values,
                                              std::initializer_list<std::size_t> shape) {
  auto* kept = new std::vector<std::uint8_t>(std::move(values));
  return {kept->data(), shape,
          nb::capsule(kept, [](void* own) noexcept { delete static_cast<std::vector<std::uint8_t>*>(own); })};
}

auto picture_array(Image image) {
  return to_array(std::move(image.rgb),
                  {static_cast<std::size_t>(image.height), static_cast<std::size_t>(image.width), 3});
}

void bind_detector(nb::module_& module) {
  using NoGil = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<DetectedImage>(module, "DetectedImage")
      .def("json", [](const DetectedImage& found) { return to_str(to_json(found)); })
      .def("image", [](const DetectedImage& found) { return picture_array(found.image); })
      .def("plot", [](const DetectedImage& found) { return picture_array(found.plot()); })
      .def("mask", [](const DetectedImage& found, std::size_t index) {
        return to_array(to_pixels(found.detections.at(index).mask.value()),
                        {static_cast<std::size_t>(found.size.height), static_cast<std::size_t>(found.size.width)});
      });
  nb::class_<DetectionStream>(module, "DetectionStream")
      .def("next", &DetectionStream::next, NoGil())
      .def("warnings", &DetectionStream::warnings, NoGil());
  nb::class_<Detector>(module, "Detector")
      .def(
          "__init__",
          [](Detector* self, const nb::dict& arguments) {
            const auto given = options_from<DetectorOptions>("Detector", arguments);
            const nb::gil_scoped_release no_gil;
            new (self) Detector(given);
          },
          nb::keep_alive<1, 2>())
      .def(
          "on_pixels",
          [](const Detector& detector, const Pixels& pixels, bool bgr) {
            Image image = to_image(pixels);
            for (std::size_t at = 0; bgr && at < image.rgb.size(); at += 3) std::swap(image.rgb[at], image.rgb[at + 2]);
            return detector(std::move(image));
          },
          NoGil())
      .def(
          "on_file", [](const Detector& detector, const std::filesystem::path& file) { return detector(file); },
          NoGil())
      .def(
          "stream",
          [](const Detector& detector, const std::filesystem::path& source) { return detector.stream({source}); },
          NoGil(), nb::keep_alive<0, 1>())
      .def("json", [](const Detector& detector) {
        // Another thread's trial holds the detector, and needs the GIL to report.
        const DetectResult result = [&] {
          const nb::gil_scoped_release no_gil;
          return DetectResult{
              .head = detector.head(), .preprocess = detector.preprocess(), .warnings = detector.warnings()};
        }();
        return to_str(to_json(result));
      });
  module.def("to_jpeg", [](const Pixels& pixels) {
    const std::string bytes = to_jpeg(to_image(pixels));
    return nb::bytes(bytes.data(), bytes.size());
  });
}

}  // namespace
}  // namespace detquant

NB_MODULE(_core, module) {
  module.attr("__version__") = DETQUANT_VERSION;
  nb::register_exception_translator(detquant::raise_as_detquant_error);
  detquant::bind_input(module);
  detquant::bind_detector(module);
  module.def("run", detquant::run);
}

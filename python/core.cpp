// The extension behind the Python package. It converts arguments and nothing more: _core.pyi gives its types.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <exception>
#include <type_traits>

#include "detquant/detquant.hpp"

namespace nb = nanobind;

namespace detquant {
namespace {

using Pixels = nb::ndarray<const std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;

/// Names in models and paths need not be UTF-8.
nb::object to_str(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
}

ModelSource to_model(nb::handle model, const std::filesystem::path& weights = {}) {
  if (!nb::isinstance<nb::bytes>(model)) return {.path = nb::cast<std::filesystem::path>(model), .weights = weights};
  const auto bytes = nb::borrow<nb::bytes>(model);
  return {.bytes = std::string(bytes.c_str(), bytes.size()), .weights = weights};
}

std::vector<ModelSource> to_models(const nb::iterable& models, const std::filesystem::path& weights) {
  std::vector<ModelSource> sources;
  for (const nb::handle model : models) sources.push_back(to_model(model));
  share_weights(sources, weights);
  return sources;
}

/// Copies each array as it comes, since a generator may refill one buffer.
std::vector<ImageSource> to_images(const nb::iterable& images) {
  std::vector<ImageSource> sources;
  for (const nb::handle image : images) {
    if (nb::isinstance<nb::str>(image)) {
      sources.emplace_back(nb::cast<std::filesystem::path>(image));
    } else {
      const auto pixels = nb::cast<Pixels>(image);
      sources.emplace_back(Image{.width = static_cast<int>(pixels.shape(1)),
                                 .height = static_cast<int>(pixels.shape(0)),
                                 .rgb = {pixels.data(), pixels.data() + pixels.size()}});
    }
  }
  return sources;
}

/// Runs a verb without the GIL, and returns its JSON, its summary and the model that it made, if any.
template <auto verb, typename Options>
nb::tuple run_verb(Options options, const RunOptions& run, nb::handle progress) {
  options.run = run;
  options.run.on_progress = [progress](const Progress& step) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(step.stage, step.done, step.total);
  };
  const auto result = [&] {
    const nb::gil_scoped_release no_gil;
    return verb(options);
  }();
  std::string_view model;
  if constexpr (requires { result.model; } && !std::is_same_v<Options, InspectOptions>) model = result.model;
  return nb::make_tuple(to_str(to_json(result)), to_str(to_text(result)), nb::bytes(model.data(), model.size()));
}

void raise_as_detquant_error(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    PyErr_SetObject(nb::module_::import_("detquant").attr("Error").ptr(), to_str(error.what()).ptr());
  }
}

void bind_option_groups(nb::module_& module) {
  nb::enum_<Effort>(module, "Effort").value("quick", Effort::quick).value("normal", Effort::normal);
  nb::enum_<Fit>(module, "Fit")
      .value("letterbox", Fit::letterbox)
      .value("corner", Fit::corner)
      .value("stretch", Fit::stretch);
  nb::enum_<Nms>(module, "Nms").value("none", Nms::none).value("batch", Nms::batch).value("flat", Nms::flat);
  nb::enum_<Language>(module, "Language").value("none", Language::none).value("python", Language::python);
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
  nb::class_<DescriptionOptions>(module, "Description")
      .def(nb::init<std::filesystem::path, std::vector<std::string>, std::filesystem::path,
                    std::map<std::string, InputSource>>(),
           nb::arg("file"), nb::arg("names"), nb::arg("names_file"), nb::arg("inputs"));
  nb::enum_<Runtime>(module, "Runtime")
      .value("ort", Runtime::ort)
      .value("openvino", Runtime::openvino)
      .value("litert", Runtime::litert);
  nb::enum_<Target>(module, "Target")
      .value("ort", Target::ort)
      .value("openvino", Target::openvino)
      .value("tensorrt", Target::tensorrt)
      .value("litert", Target::litert);
  nb::enum_<Precision>(module, "Precision").value("int8", Precision::int8).value("fp16", Precision::fp16);
  nb::enum_<Io>(module, "Io").value("float", Io::floats).value("uint8", Io::uint8).value("int8", Io::int8);
  nb::class_<RunOptions>(module, "Run")
      .def(
          "__init__",
          [](RunOptions* self, int threads, std::optional<Runtime> runtime, const std::string& provider,
             bool overwrite) {
            new (self) RunOptions{.threads = threads, .runtime = runtime, .provider = provider, .overwrite = overwrite};
          },
          nb::arg("threads"), nb::arg("runtime").none(), nb::arg("provider"), nb::arg("overwrite"));
  nb::class_<Size>(module, "Size").def(nb::init<int, int>(), nb::arg("width"), nb::arg("height"));
  nb::class_<PreprocessOptions>(module, "Preprocess")
      .def(nb::init<std::vector<float>, std::vector<float>, std::optional<bool>, std::optional<Fit>,
                    std::optional<Size>>(),
           nb::arg("mean"), nb::arg("std"), nb::arg("bgr").none(), nb::arg("fit").none(), nb::arg("size").none());
}

nb::tuple run_quantize(nb::handle model, const std::filesystem::path& weights, const nb::iterable& images,
                       const std::filesystem::path& output, const std::vector<std::string>& from,
                       const std::vector<std::string>& to, std::optional<Target> target, Precision precision,
                       bool per_tensor, bool full_integer, bool keep_decode, std::optional<Io> io, Effort effort,
                       std::size_t limit, const std::vector<std::string>& keep_float, const std::filesystem::path& plan,
                       const std::filesystem::path& save_plan, const std::filesystem::path& report,
                       const nb::iterable& val, const std::filesystem::path& labels, std::optional<double> max_drop,
                       float conf, std::optional<Nms> nms, float iou, int max_det,
                       const std::vector<std::string>& without, const DescriptionOptions& description,
                       const PreprocessOptions& preprocess, const RunOptions& run, nb::handle progress) {
  return run_verb<quantize>(QuantizeOptions{.model = to_model(model, weights),
                                            .images = to_images(images),
                                            .output = output,
                                            .from = from,
                                            .to = to,
                                            .target = target,
                                            .precision = precision,
                                            .per_tensor = per_tensor,
                                            .full_integer = full_integer,
                                            .keep_decode = keep_decode,
                                            .io = io,
                                            .effort = effort,
                                            .limit = limit,
                                            .keep_float = keep_float,
                                            .plan = plan,
                                            .save_plan = save_plan,
                                            .report = report,
                                            .val = to_images(val),
                                            .labels = labels,
                                            .max_drop = max_drop,
                                            .conf = conf,
                                            .nms = nms,
                                            .iou = iou,
                                            .max_det = max_det,
                                            .without = without,
                                            .description = description,
                                            .preprocess = preprocess},
                            run, progress);
}

nb::tuple run_inspect(nb::handle model, const std::filesystem::path& weights, const nb::iterable& images,
                      const std::filesystem::path& save, Language code, bool cuts,
                      const DescriptionOptions& description, const PreprocessOptions& preprocess, const RunOptions& run,
                      nb::handle progress) {
  return run_verb<inspect>(InspectOptions{.model = to_model(model, weights),
                                          .images = to_images(images),
                                          .save = save,
                                          .code = code,
                                          .cuts = cuts,
                                          .description = description,
                                          .preprocess = preprocess},
                           run, progress);
}

nb::tuple run_eval(const nb::iterable& models, const std::filesystem::path& weights, const nb::iterable& images,
                   const std::filesystem::path& labels, std::optional<std::size_t> limit, float conf, float iou,
                   int max_det, const DescriptionOptions& description, const PreprocessOptions& preprocess,
                   const RunOptions& run, nb::handle progress) {
  return run_verb<eval>(EvalOptions{.models = to_models(models, weights),
                                    .images = to_images(images),
                                    .labels = labels,
                                    .limit = limit,
                                    .detection = {.conf = conf, .iou = iou, .max_det = max_det},
                                    .description = description,
                                    .preprocess = preprocess},
                        run, progress);
}

nb::tuple run_detect(nb::handle model, const std::filesystem::path& weights, const nb::iterable& images,
                     const std::filesystem::path& output, bool keep_results, std::optional<std::size_t> limit,
                     float conf, float iou, int max_det, const DescriptionOptions& description,
                     const PreprocessOptions& preprocess, const RunOptions& run, nb::handle progress) {
  return run_verb<detect>(DetectOptions{.model = to_model(model, weights),
                                        .images = to_images(images),
                                        .output = output,
                                        .keep_results = keep_results,
                                        .limit = limit,
                                        .detection = {.conf = conf, .iou = iou, .max_det = max_det},
                                        .description = description,
                                        .preprocess = preprocess},
                          run, progress);
}

nb::tuple run_bench(const nb::iterable& models, const std::filesystem::path& weights, std::optional<Size> size,
                    const DescriptionOptions& description, int rounds, const RunOptions& run, nb::handle progress) {
  return run_verb<bench>(
      BenchOptions{.models = to_models(models, weights), .size = size, .description = description, .rounds = rounds},
      run, progress);
}

nb::tuple run_export(nb::handle model, const std::filesystem::path& weights, const nb::iterable& images,
                     const std::filesystem::path& output, Nms nms, std::optional<Target> target, bool preprocess_inside,
                     float conf, float iou, int max_det, const DescriptionOptions& description,
                     const PreprocessOptions& preprocess, const RunOptions& run, nb::handle progress) {
  return run_verb<export_model>(ExportOptions{.model = to_model(model, weights),
                                              .images = to_images(images),
                                              .output = output,
                                              .nms = nms,
                                              .target = target,
                                              .preprocess_inside = preprocess_inside,
                                              .detection = {.conf = conf, .iou = iou, .max_det = max_det},
                                              .description = description,
                                              .preprocess = preprocess},
                                run, progress);
}

nb::tuple run_convert(nb::handle model, const std::filesystem::path& weights, const std::filesystem::path& output,
                      const nb::iterable& images, bool raw, std::optional<Size> size,
                      const DescriptionOptions& description, const RunOptions& run, nb::handle progress) {
  return run_verb<convert>(ConvertOptions{.model = to_model(model, weights),
                                          .output = output,
                                          .raw = raw,
                                          .size = size,
                                          .description = description,
                                          .images = to_images(images)},
                           run, progress);
}

nb::tuple run_slice(nb::handle model, const std::filesystem::path& weights, const std::vector<std::string>& from,
                    const std::vector<std::string>& to, const std::vector<std::string>& at,
                    const std::filesystem::path& output, std::optional<Size> size,
                    const DescriptionOptions& description, const RunOptions& run, nb::handle progress) {
  return run_verb<slice>(SliceOptions{to_model(model, weights), from, to, at, output, size, description}, run,
                         progress);
}

nb::tuple run_compare(nb::handle source, const std::filesystem::path& weights, nb::handle converted,
                      const nb::iterable& images, std::optional<Precision> as_precision,
                      const std::filesystem::path& labels, std::optional<std::size_t> limit, float conf,
                      const std::filesystem::path& report, const std::filesystem::path& save_inputs,
                      const DescriptionOptions& description, const PreprocessOptions& preprocess, const RunOptions& run,
                      nb::handle progress) {
  return run_verb<compare>(CompareOptions{.source = to_model(source, weights),
                                          .converted = to_model(converted),
                                          .images = to_images(images),
                                          .as_precision = as_precision,
                                          .labels = labels,
                                          .limit = limit,
                                          .conf = conf,
                                          .report = report,
                                          .save_inputs = save_inputs,
                                          .description = description,
                                          .preprocess = preprocess},
                           run, progress);
}

void bind_verbs(nb::module_& module) {
  using nb::arg;
  module.def("quantize", run_quantize, arg("model"), arg("weights"), arg("images"), arg("output"), arg("from_"),
             arg("to"), arg("target").none(), arg("precision"), arg("per_tensor"), arg("full_integer"),
             arg("keep_decode"), arg("io").none(), arg("effort"), arg("limit"), arg("keep_float"), arg("plan"),
             arg("save_plan"), arg("report"), arg("val"), arg("labels"), arg("max_drop").none(), arg("conf"),
             arg("nms").none(), arg("iou"), arg("max_det"), arg("without"), arg("description"), arg("preprocess"),
             arg("run"), arg("progress").none());
  module.def("inspect", run_inspect, arg("model"), arg("weights"), arg("images"), arg("save"), arg("code"), arg("cuts"),
             arg("description"), arg("preprocess"), arg("run"), arg("progress").none());
  module.def("eval", run_eval, arg("models"), arg("weights"), arg("images"), arg("labels"), arg("limit").none(),
             arg("conf"), arg("iou"), arg("max_det"), arg("description"), arg("preprocess"), arg("run"),
             arg("progress").none());
  module.def("detect", run_detect, arg("model"), arg("weights"), arg("images"), arg("output"), arg("keep_results"),
             arg("limit").none(), arg("conf"), arg("iou"), arg("max_det"), arg("description"), arg("preprocess"),
             arg("run"), arg("progress").none());
  module.def("export", run_export, arg("model"), arg("weights"), arg("images"), arg("output"), arg("nms"),
             arg("target").none(), arg("preprocess_inside"), arg("conf"), arg("iou"), arg("max_det"),
             arg("description"), arg("preprocess"), arg("run"), arg("progress").none());
  module.def("convert", run_convert, arg("model"), arg("weights"), arg("output"), arg("images"), arg("raw"),
             arg("size").none(), arg("description"), arg("run"), arg("progress").none());
  module.def("slice", run_slice, arg("model"), arg("weights"), arg("from_"), arg("to"), arg("at"), arg("output"),
             arg("size").none(), arg("description"), arg("run"), arg("progress").none());
  module.def("compare", run_compare, arg("source"), arg("weights"), arg("converted"), arg("images"),
             arg("as_precision").none(), arg("labels"), arg("limit").none(), arg("conf"), arg("report"),
             arg("save_inputs"), arg("description"), arg("preprocess"), arg("run"), arg("progress").none());
  module.def("bench", run_bench, arg("models"), arg("weights"), arg("size").none(), arg("description"), arg("rounds"),
             arg("run"), arg("progress").none());
}

}  // namespace
}  // namespace detquant

NB_MODULE(_core, module) {
  module.attr("__version__") = DETQUANT_VERSION;
  nb::register_exception_translator(detquant::raise_as_detquant_error);
  detquant::bind_option_groups(module);
  detquant::bind_verbs(module);
}

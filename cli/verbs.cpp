#include "verbs.hpp"

#include <memory>
#include <regex>
#include <string>

#include "detquant/detquant.hpp"
#include "flags.hpp"
#include "interrupt.hpp"

namespace detquant::cli {
namespace {

template <typename Result>
void finish(const Result& result, Console& console) {
  console.print(result);
  if (!result.passed) throw CLI::RuntimeError(exit_check_failed);
}

void add_quantize(CLI::App& app, Console& console) {
  const auto options = std::make_shared<QuantizeOptions>();
  CLI::App& verb = *app.add_subcommand("quantize", "Turn a float detector into an INT8 or FP16 one, and check it");
  add_model(verb, "MODEL", options->model);
  add_images(verb, "IMAGES", options->images, "What to calibrate and check on");
  verb.add_option("-o,--output", options->output,
                  "By default NAME.int8.onnx, NAME.fp16.onnx, NAME.int8.tflite or for a chain NAME.int8.yaml, in the "
                  "working directory")
      ->type_name("FILE");
  add_target_flag(verb, options->target);
  add_choice<Precision>(verb, "--precision", {"int8", "fp16"}, options->precision,
                        "Of weights and activations; by default int8");
  add_choice<Effort>(verb, "--effort", {"quick", "normal"}, options->effort,
                     "quick sets ranges only; normal, the default, also refits weights");
  verb.add_option("--limit", options->limit, "How many images to draw; a quarter of them is kept for the check")
      ->capture_default_str();
  verb.add_option("--keep-float", options->keep_float, "Convolutions to leave in float, by name; * and ? match")
      ->type_name("PATTERN");
  verb.add_option("--plan", options->plan, "Replay a saved plan")->type_name("FILE");
  verb.add_option("--save-plan", options->save_plan, "Save the plan as text that can be edited")->type_name("FILE");
  verb.add_option("--without", options->without, "Methods to leave out, to measure what each is worth")
      ->type_name("METHOD")
      ->delimiter(',');

  add_cut_flags(verb, options->from, options->to);

  const std::string accelerators = "For accelerators";
  verb.add_flag("--per-tensor", options->per_tensor, "One weight scale for each layer")->group(accelerators);
  verb.add_flag("--full-integer", options->full_integer, "No float operator; the model ends before its decode")
      ->group(accelerators);
  verb.add_flag("--keep-decode", options->keep_decode, "With --full-integer: keep it, with coordinates in 0..1")
      ->group(accelerators);
  add_choice<Io>(verb, "--io", {"float", "uint8", "int8"}, options->io,
                 "The type of the inputs, the outputs and a chain's joints")
      ->group(accelerators);

  const std::string attaching = "Attaching the decode and NMS, as export does";
  CLI::Option* nms = add_nms_flag(verb, options->nms, "The outputs; NMS keeps scores over --conf")->group(attaching);
  verb.add_option("--iou", options->iou, "Boxes of one class that overlap by more suppress each other")
      ->capture_default_str()
      ->needs(nms)
      ->group(attaching);
  verb.add_option("--max-det", options->max_det, "The most detections an image")
      ->capture_default_str()
      ->needs(nms)
      ->group(attaching);

  const std::string checking = "Checking";
  verb.add_option("--conf", options->conf, "The score at which missed and extra detections are counted")
      ->capture_default_str()
      ->group(checking);
  add_images(verb, "--val", options->val, "Labelled images on which to measure the mAP lost")->group(checking);
  add_labels_flag(verb, options->labels)->group(checking);
  verb.add_option("--report", options->report, "Write a page that compares the result with its source")
      ->type_name("FILE.html")
      ->group(checking);
  verb.add_option("--max-drop", options->max_drop, "Search until no more mAP than this is lost")
      ->type_name("POINTS")
      ->group(checking);

  add_preprocess_flags(verb, options->preprocess, options->description);
  add_description_flags(verb, options->description);
  add_overwrite_flag(verb, options->run);
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    const DeferredInterrupt interrupt(options->run);
    finish(quantize(*options), console);
  });
}

void add_inspect(CLI::App& app, Console& console) {
  const auto options = std::make_shared<InspectOptions>();
  CLI::App& verb = *app.add_subcommand("inspect", "Show a model's inputs, outputs, head, preprocessing and decode");
  add_model(verb, "MODEL", options->model);
  add_images(verb, "IMAGES", options->images,
             "What to try the head and the preprocessing on, and to measure the ranges on");
  verb.add_option("--save", options->save, "Save the description as YAML, to edit and pass with --describe")
      ->type_name("FILE");
  verb.add_flag("--cuts", options->cuts, "List the narrow places, with each side's share of the work");
  verb.add_option("--code")
      ->description("Print a script that runs the model without detquant")
      ->check(CLI::IsMember({"python"}))
      ->each([options](const std::string&) { options->code = Language::python; });
  add_preprocess_flags(verb, options->preprocess, options->description);
  add_description_flags(verb, options->description);
  add_overwrite_flag(verb, options->run);
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    const DeferredInterrupt interrupt(options->run);
    const InspectResult result = inspect(*options);
    // Standard output then holds the script alone, so that it can go to a file.
    if (result.code && !console.style.json) {
      console.write(*result.code);
      console.style.quiet = true;
    }
    console.print(result);
  });
}

void add_export(CLI::App& app, Console& console) {
  const auto options = std::make_shared<ExportOptions>();
  CLI::App& verb = *app.add_subcommand("export", "Attach the decode and NMS, with the same outputs for any detector");
  add_model(verb, "MODEL", options->model);
  verb.add_option("-o,--output", options->output, "The ONNX or TFLite file to write")->type_name("FILE")->required();
  add_nms_flag(verb, options->nms, "The outputs; by default batch");
  add_target_flag(verb, options->target);
  verb.add_flag("--preprocess", options->preprocess_inside,
                "Put the scaling inside, so that the model takes uint8 pixels");
  add_images(verb, "--images", options->images, "What to try the head and the preprocessing on");
  add_detection_flags(verb, options->detection);
  add_preprocess_flags(verb, options->preprocess, options->description);
  add_description_flags(verb, options->description);
  add_overwrite_flag(verb, options->run);
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    const DeferredInterrupt interrupt(options->run);
    console.print(export_model(*options));
  });
}

void add_convert(CLI::App& app, Console& console) {
  const auto options = std::make_shared<ConvertOptions>();
  CLI::App& verb = *app.add_subcommand("convert", "Write a Darknet, ONNX or TFLite model as ONNX or TFLite");
  add_model(verb, "MODEL", options->model);
  verb.add_option("-o,--output", options->output, "The .onnx or .tflite file to write")->type_name("FILE")->required();
  add_images(verb, "--images", options->images, "What to compare the detections on; by default drawn pictures");
  verb.add_flag("--raw", options->raw, "For Darknet: leave the heads bare, with no decode");
  add_size_flag(verb, options->size);
  add_description_flags(verb, options->description);
  add_overwrite_flag(verb, options->run);
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    const DeferredInterrupt interrupt(options->run);
    finish(convert(*options), console);
  });
}

void add_slice(CLI::App& app, Console& console) {
  const auto options = std::make_shared<SliceOptions>();
  CLI::App& verb = *app.add_subcommand("slice", "Cut a model at named tensors, into one part or a chain of all");
  add_model(verb, "MODEL", options->model);
  verb.add_option("-o,--output", options->output,
                  "By default NAME.slice.onnx, or with --at NAME.chain.yaml, in the working directory")
      ->type_name("FILE");
  add_cut_flags(verb, options->from, options->to);
  verb.add_option("--at", options->at, "In place of those two: write every part, and a chain that joins them")
      ->type_name("NAME")
      ->group(verb.get_option("--to")->get_group());
  add_size_flag(verb, options->size);
  add_description_flags(verb, options->description);
  add_overwrite_flag(verb, options->run);
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    const DeferredInterrupt interrupt(options->run);
    console.print(slice(*options));
  });
}

/// CONVERTED may be left out, which CLI11's positionals cannot say.
void store_compared(std::vector<std::string> paths, CompareOptions& options) {
  if (paths.empty()) return;
  const bool has_data = paths.size() > 1 || std::ranges::any_of(options.description.inputs, [](const auto& input) {
                          return !input.second.data.empty();
                        });
  const bool names_model =
      std::regex_match(paths.front(), std::regex(R"(.*\.(onnx|tflite|cfg|json|npz|npy))", std::regex::icase));
  if (names_model || (!options.as_precision && options.save_inputs.empty() && has_data)) {
    options.converted.path = paths.front();
    paths.erase(paths.begin());
  }
  for (const std::string& path : paths) options.images.emplace_back(std::filesystem::path(path));
}

void add_compare(CLI::App& app, Console& console) {
  const auto options = std::make_shared<CompareOptions>();
  const auto paths = std::make_shared<std::vector<std::string>>();
  CLI::App& verb =
      *app.add_subcommand("compare", "Say whether a converted model agrees with its source, and if not, why");
  add_model(verb, "SOURCE", options->source, "A model, or a dump from Polygraphy, trtexec or NumPy");
  verb.add_option("CONVERTED_AND_IMAGES", *paths,
                  "A model, a dump or COCO results, left out with --as or --save-inputs; then the images")
      ->type_name("PATH");
  add_choice<Precision>(verb, "--as", {"int8", "fp16"}, options->as_precision,
                        "Predict what a plain conversion to FP16 would do")
      ->option_text("fp16");
  add_labels_flag(verb, options->labels);
  verb.add_option("--limit", options->limit,
                  "Use only the first images; by default all with labels, results or a dump, else 32");
  verb.add_option("--conf", options->conf, "The score at which changes are counted")->capture_default_str();
  verb.add_option("--report", options->report, "Write a page with the verdict, the layers and the worst images")
      ->type_name("FILE.html");
  verb.add_option("--save-inputs", options->save_inputs,
                  "Write the preprocessed images, by default 8, for Polygraphy and trtexec")
      ->type_name("FOLDER");
  add_preprocess_flags(verb, options->preprocess, options->description);
  add_description_flags(verb, options->description);
  add_overwrite_flag(verb, options->run);
  add_run_flags(verb, options->run, console);
  verb.callback([options, paths, &console] {
    store_compared(*paths, *options);
    const DeferredInterrupt interrupt(options->run);
    finish(compare(*options), console);
  });
}

void add_eval(CLI::App& app, Console& console) {
  const auto options = std::make_shared<EvalOptions>();
  CLI::App& verb = *app.add_subcommand("eval", "Score detectors against labels, or against the first of them");
  add_models(verb, options->models);
  add_images(verb, "--images", options->images, "What to score on");
  add_labels_flag(verb, options->labels);
  verb.add_option("--limit", options->limit, "Use only the first images: by id with COCO labels, else by name");
  add_detection_flags(verb, options->detection);
  add_preprocess_flags(verb, options->preprocess, options->description);
  add_description_flags(verb, options->description);
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    const DeferredInterrupt interrupt(options->run);
    console.print(eval(*options));
  });
}

void add_detect(CLI::App& app, Console& console) {
  const auto options = std::make_shared<DetectOptions>();
  CLI::App& verb = *app.add_subcommand("detect", "Find objects in images or a video, and draw or list them");
  add_model(verb, "MODEL", options->model);
  add_images(verb, "SOURCE", options->images, "What to look at");
  verb.add_option("-o,--output", options->output,
                  "A picture, a folder, a video, JSON lines (.jsonl) or COCO results (.json); by default "
                  "NAME.detected.EXT for one image or video, else the folder detected; with --json, none")
      ->type_name("PATH");
  verb.add_option("--limit", options->limit, "Use only the first images or frames");
  add_detection_flags(verb, options->detection);
  add_preprocess_flags(verb, options->preprocess, options->description);
  add_description_flags(verb, options->description);
  add_overwrite_flag(verb, options->run);
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    options->keep_results = console.style.json && options->output.empty();
    const DeferredInterrupt interrupt(options->run);
    console.print(detect(*options));
  });
}

void add_bench(CLI::App& app, Console& console) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App& verb = *app.add_subcommand("bench", "Time models in turns, with the time by operator");
  add_models(verb, options->models);
  add_size_flag(verb, options->size);
  add_description_flags(verb, options->description);
  verb.add_option("--rounds", options->rounds, "How often to time each model")->capture_default_str();
  add_run_flags(verb, options->run, console);
  verb.callback([options, &console] {
    const DeferredInterrupt interrupt(options->run);
    console.print(bench(*options));
  });
}

}  // namespace

void add_verbs(CLI::App& app, Console& console) {
  add_quantize(app, console);
  add_inspect(app, console);
  add_eval(app, console);
  add_detect(app, console);
  add_bench(app, console);
  add_compare(app, console);
  add_export(app, console);
  add_convert(app, console);
  add_slice(app, console);
}

}  // namespace detquant::cli

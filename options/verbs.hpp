#pragma once

#include "options/option.hpp"

namespace detquant::options {

struct Verb {
  std::string name;
  std::string summary;
  std::array<std::string_view, 2> examples;  ///< Its --help opens with them.
  std::string python_notes;                  ///< What its docstring adds to that.
  /// The Python class of a result that holds a model. The others are a plain `Result`.
  std::string model_result;
};

Options options_of(QuantizeOptions& to);
Options options_of(InspectOptions& to);
Options options_of(EvalOptions& to);
Options options_of(DetectOptions& to);
Options options_of(DetectorOptions& to);
Options options_of(BenchOptions& to);
Options options_of(CompareOptions& to);
Options options_of(ExportOptions& to);
Options options_of(ConvertOptions& to);
Options options_of(SliceOptions& to);

/// Calls visit(verb, function) for each.
void for_each_verb(const auto& visit) {
  visit(Verb{"quantize",
             "Turn a float detector into an INT8 or FP16 one, and check it",
             {"yolov8n.onnx photos/", "yolov8n.onnx photos/ --target litert --val val/images --labels val/labels"},
             "A failed check raises nothing: the model is still written, `passed` is false and `verdict` says why. A "
             "model that is given as bytes, with no `output`, is only returned.",
             "QuantizeResult"},
        quantize);
  visit(Verb{"inspect",
             "Show a model's inputs, outputs, head, preprocessing and decode",
             {"yolov8n.onnx photos/", "yolov8n.int8.onnx --code python > run.py"},
             "The result's `code` and `cuts` are filled if those options ask for them."},
        inspect);
  visit(Verb{"eval",
             "Score detectors against labels, or against the first of them",
             {"yolov8n.onnx yolov8n.int8.onnx photos/",
              "yolov8n.onnx yolov8n.int8.onnx val/images --labels val/labels --report scores.html"},
             "Each of the result's `models` has `map` and `map50`, or without labels `agreement`."},
        eval);
  visit(Verb{"detect",
             "Find objects in images or a video, and draw or list them",
             {"yolov8n.int8.onnx street.jpg", "yolov8n.int8.onnx 0 --show"},
             "The result's `results` has each image's or frame's `detections`, in order."},
        detect);
  visit(Verb{"bench",
             "Time models in turns, with the time by operator",
             {"yolov8n.onnx yolov8n.int8.onnx", "yolov8n.int8.onnx --threads 4"},
             "A busy machine then slows them alike."},
        bench);
  visit(Verb{"compare",
             "Say whether a converted model agrees with its source, and if not, why",
             {"yolov8n.onnx yolov8n.int8.onnx photos/", "yolov8n.onnx photos/ --as fp16 --report fp16.html"},
             "A difference raises nothing: `passed` is false, and each of `findings` has a layer, a cause and a fix."},
        compare);
  visit(Verb{"export",
             "Attach the decode and NMS, with the same outputs for any detector",
             {"yolov8n.int8.onnx -o with-nms.onnx", "yolov8n.int8.onnx -o with-nms.tflite --conf 0.4"},
             "With no `output`, the model is only returned.",
             "ExportResult"},
        export_model);
  visit(Verb{"convert",
             "Write a Darknet, ONNX or TFLite model as ONNX or TFLite",
             {"yolov8n.onnx -o yolov8n.tflite", "yolov4-tiny.cfg -o yolov4-tiny.onnx"},
             "With no `output`, the model is only returned: TFLite for an ONNX source, else ONNX.",
             "ConvertResult"},
        convert);
  visit(Verb{"slice",
             "Cut a model at named tensors, into one part or a chain of all",
             {"yolov8n.onnx --to heads", "yolov8n.onnx --at heads"},
             "One part of a model that is given as bytes, with no `output`, is only returned.",
             "SliceResult"},
        slice);
}

}  // namespace detquant::options

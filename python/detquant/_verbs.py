"""The verbs. The package's docstring describes the arguments that they share."""

from collections.abc import Iterable
from typing import Literal

from detquant import _arguments as arguments
from detquant import _core
from detquant._arguments import Channels, Fit, Images, Model, Names, Nms, Path, Progress, Runtime, Size, Target
from detquant._inputs import Inputs, to_description
from detquant._results import ConvertResult, ExportResult, QuantizeResult, Result, SliceResult


def quantize(
    model: Model,
    images: Images = (),
    *,
    output: Path | None = None,
    from_: str | Iterable[str] = (),
    to: str | Iterable[str] = (),
    target: Target | None = None,
    precision: Literal["int8", "fp16"] = "int8",
    per_tensor: bool = False,
    full_integer: bool = False,
    keep_decode: bool = False,
    io: Literal["float", "uint8", "int8"] | None = None,
    effort: Literal["quick", "normal"] = "normal",
    limit: int = 96,
    keep_float: str | Iterable[str] = (),
    plan: Path | None = None,
    save_plan: Path | None = None,
    report: Path | None = None,
    val: Images = (),
    labels: Path | None = None,
    max_drop: float | None = None,
    conf: float = 0.25,
    nms: Nms | None = None,
    iou: float = 0.65,
    max_det: int = 100,
    without: str | Iterable[str] = (),
    mean: Channels = (),
    std: Channels = (),
    bgr: bool | None = None,
    fit: Fit | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    overwrite: bool = False,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> QuantizeResult:
    """Turns a float detector into an INT8 or FP16 one, and checks it on the runtime that it is for.

    A failed check raises nothing: the model is still written, the result's `passed` is false and `verdict` says why.

    Args:
        output: By default NAME.int8.onnx in the working directory. A model given as bytes is then only returned.
            A chain gives NAME.int8.yaml with its parts beside it, or one merged model if this names one.
        from_: Quantize only the part from these tensors on, as `slice` cuts it.
        to: Quantize only the part up to these.
        target: The runtime that the model is for. By default "litert" for a .tflite output, else "ort".
        per_tensor: One weight scale for each layer, for accelerators that need it.
        full_integer: No float operator. The model then ends before its decode, unless `keep_decode` is set.
        io: The type of the inputs, of the outputs and of a chain's joints.
        effort: "quick" sets ranges only; "normal" also refits the weights.
        limit: How many images to draw. A quarter of them is kept for the check.
        keep_float: Patterns with * and ? for the names of convolutions to leave in float.
        plan: A saved plan to replay.
        save_plan: Where to save the plan, as text that can be edited.
        report: Where to write an HTML page that compares the result with its source.
        val: Labelled images on which to measure the mAP lost.
        labels: Their labels: a COCO JSON file, a data.yaml, or a folder of YOLO or Pascal VOC files.
        max_drop: Search until no more than this many points of mAP are lost.
        conf: The score at which missed and extra detections are counted.
        nms: Attach the decode and NMS as `export` does, with `conf`, `iou` and `max_det`.
        without: Methods to leave out, to measure what each is worth.
        threads: 0 means one for each core. The model written does not depend on it.
    """
    json_text, summary, quantized = _core.quantize(
        model=arguments.to_model(model),
        images=arguments.to_images(images),
        output=arguments.to_path(output),
        from_=arguments.to_words(from_),
        to=arguments.to_words(to),
        target=arguments.to_optional_choice("target", _core.Target, target),
        precision=arguments.to_choice("precision", _core.Precision, precision),
        per_tensor=per_tensor,
        full_integer=full_integer,
        keep_decode=keep_decode,
        io=arguments.to_optional_choice("io", _core.Io, io),
        effort=arguments.to_choice("effort", _core.Effort, effort),
        limit=arguments.to_limit(limit),
        keep_float=arguments.to_words(keep_float),
        plan=arguments.to_path(plan),
        save_plan=arguments.to_path(save_plan),
        report=arguments.to_path(report),
        val=arguments.to_images(val),
        labels=arguments.to_path(labels),
        max_drop=max_drop,
        conf=conf,
        nms=arguments.to_optional_choice("nms", _core.Nms, nms),
        iou=iou,
        max_det=max_det,
        without=arguments.to_words(without),
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider, overwrite),
        progress=progress,
    )
    return QuantizeResult(json_text, summary, quantized)


def inspect(
    model: Model,
    images: Images = (),
    *,
    save: Path | None = None,
    code: Literal["python"] | None = None,
    cuts: bool = False,
    mean: Channels = (),
    std: Channels = (),
    bgr: bool | None = None,
    fit: Fit | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    overwrite: bool = False,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Describes a model: its `inputs`, `outputs`, `head`, `preprocess` and `tail_nodes`.

    Args:
        images: They let the preprocessing be tried, and the ranges be measured.
        save: Where to write the description, to edit and pass as `describe`.
        code: Puts in the result's `code` a script that runs the model without detquant.
        cuts: Puts in the result's `cuts` the narrow places, each with its `tensors` and `share_before`.
    """
    json_text, summary, _ = _core.inspect(
        model=arguments.to_model(model),
        images=arguments.to_images(images),
        save=arguments.to_path(save),
        code=arguments.to_choice("code", _core.Language, code or "none"),
        cuts=cuts,
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider, overwrite),
        progress=progress,
    )
    return Result(json_text, summary)


def eval(
    models: Model | Iterable[Model],
    images: Images = (),
    *,
    labels: Path | None = None,
    limit: int | None = None,
    conf: float = 0.001,
    iou: float = 0.65,
    max_det: int = 100,
    mean: Channels = (),
    std: Channels = (),
    bgr: bool | None = None,
    fit: Fit | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Scores detectors. Each of the result's `models` has `map` and `map50`, or without labels `agreement`.

    Args:
        labels: A COCO JSON file, a data.yaml, or a folder of YOLO or Pascal VOC files. A data.yaml as `images` brings
            its own. Without labels, the first model is the reference.
        limit: Use only the first images: by id with COCO labels, else by name.
        conf: The lowest score kept.
        iou: Boxes of one class that overlap by more than this suppress each other.
        max_det: The most detections an image.
    """
    json_text, summary, _ = _core.eval(
        models=arguments.to_models(models),
        images=arguments.to_images(images),
        labels=arguments.to_path(labels),
        limit=None if limit is None else arguments.to_limit(limit),
        conf=conf,
        iou=iou,
        max_det=max_det,
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider),
        progress=progress,
    )
    return Result(json_text, summary)


def detect(
    model: Model,
    images: Images = (),
    *,
    output: Path | None = None,
    keep_results: bool = True,
    limit: int | None = None,
    conf: float = 0.25,
    iou: float = 0.65,
    max_det: int = 100,
    mean: Channels = (),
    std: Channels = (),
    bgr: bool | None = None,
    fit: Fit | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    overwrite: bool = False,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Finds objects in images or videos. The result's `results` has each image's or frame's `detections`, in order.

    Args:
        output: A picture, a folder of pictures, a video, JSON lines (.jsonl) or COCO results (.json).
        keep_results: If false, `results` is None, so that memory does not grow with a video, and `output` has the
            command's default. Otherwise nothing is written without an `output`.
        limit: Use only the first images or frames.
        conf: The lowest score kept.
        iou: Boxes of one class that overlap by more than this suppress each other.
        max_det: The most detections an image.
    """
    json_text, summary, _ = _core.detect(
        model=arguments.to_model(model),
        images=arguments.to_images(images),
        output=arguments.to_path(output),
        keep_results=keep_results,
        limit=None if limit is None else arguments.to_limit(limit),
        conf=conf,
        iou=iou,
        max_det=max_det,
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider, overwrite),
        progress=progress,
    )
    return Result(json_text, summary)


def export(
    model: Model,
    *,
    output: Path | None = None,
    nms: Nms = "batch",
    target: Target | None = None,
    preprocess: bool = False,
    images: Images = (),
    conf: float = 0.25,
    iou: float = 0.65,
    max_det: int = 100,
    mean: Channels = (),
    std: Channels = (),
    bgr: bool | None = None,
    fit: Fit | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    overwrite: bool = False,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> ExportResult:
    """Attaches the decode and NMS, so that any detector, float or quantized, has the same outputs.

    Args:
        output: Without one, the model is only returned.
        nms: "none" gives every candidate's box and scores; "batch" and "flat" are SuperGradients' formats.
        target: The runtime that the model is for. "tensorrt" makes the batch format with EfficientNMS_TRT.
        preprocess: Put the scaling inside, so that the model takes uint8 pixels.
        images: They let the preprocessing be tried.
        conf: NMS keeps the scores over this.
        iou: Boxes of one class that overlap by more than this suppress each other.
        max_det: The most detections an image.
    """
    json_text, summary, exported = _core.export(
        model=arguments.to_model(model),
        images=arguments.to_images(images),
        output=arguments.to_path(output),
        nms=arguments.to_choice("nms", _core.Nms, nms),
        target=arguments.to_optional_choice("target", _core.Target, target),
        preprocess_inside=preprocess,
        conf=conf,
        iou=iou,
        max_det=max_det,
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider, overwrite),
        progress=progress,
    )
    return ExportResult(json_text, summary, exported)


def bench(
    models: Model | Iterable[Model],
    *,
    size: Size | None = None,
    rounds: int = 25,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Times models in turns, so that a busy machine slows them alike.

    Args:
        size: For models whose input size is dynamic.
        rounds: How often to time each model.
        threads: What each model runs on; 0 means one.
    """
    json_text, summary, _ = _core.bench(
        models=arguments.to_models(models),
        size=arguments.to_size(size),
        rounds=rounds,
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider),
        progress=progress,
    )
    return Result(json_text, summary)


def convert(
    model: Model,
    *,
    output: Path | None = None,
    images: Images = (),
    raw: bool = False,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    overwrite: bool = False,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> ConvertResult:
    """Writes a Darknet, ONNX or TFLite model as ONNX or TFLite, and checks it against its source.

    Args:
        output: Its extension picks the format. Without one, the model is only returned: TFLite for an ONNX source,
            else ONNX.
        images: What to compare the detections on. By default, drawn pictures.
        raw: For Darknet: leave the heads bare, with no decode.
        size: For a model whose input size is dynamic, or in place of a Darknet file's.
    """
    json_text, summary, converted = _core.convert(
        model=arguments.to_model(model),
        output=arguments.to_path(output),
        images=arguments.to_images(images),
        raw=raw,
        size=arguments.to_size(size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider, overwrite),
        progress=progress,
    )
    return ConvertResult(json_text, summary, converted)


def slice(
    model: Model,
    *,
    from_: str | Iterable[str] = (),
    to: str | Iterable[str] = (),
    at: str | Iterable[str] = (),
    output: Path | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    overwrite: bool = False,
) -> SliceResult:
    """Cuts a model at named tensors. A node's name stands for its outputs, and "heads" for the last layers' results.

    Args:
        from_: Where the part starts; by default at the model's inputs.
        to: Where it ends; by default at the model's outputs.
        at: In place of those two: write every part, and a chain that joins them.
        output: By default NAME.slice.onnx, or with `at` NAME.chain.yaml. One part of a model that is given as bytes is
            then only returned.
        size: Fixes an input size that is dynamic.
    """
    json_text, summary, sliced = _core.slice(
        model=arguments.to_model(model),
        from_=arguments.to_words(from_),
        to=arguments.to_words(to),
        at=arguments.to_words(at),
        output=arguments.to_path(output),
        size=arguments.to_size(size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(0, None, None, overwrite),
        progress=None,
    )
    return SliceResult(json_text, summary, sliced)


def compare(
    source: Model,
    converted: Model | None,
    images: Images = (),
    *,
    as_precision: Literal["fp16"] | None = None,
    labels: Path | None = None,
    limit: int | None = None,
    conf: float = 0.25,
    report: Path | None = None,
    save_inputs: Path | None = None,
    mean: Channels = (),
    std: Channels = (),
    bgr: bool | None = None,
    fit: Fit | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    weights: Path | None = None,
    overwrite: bool = False,
    runtime: Runtime | None = None,
    provider: str | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Says whether a converted detector agrees with its source. Each of `findings` has a layer, a cause and a fix.

    A difference raises nothing: the result's `passed` is false and `verdict` says why.

    Args:
        source: A model, or a dump of its tensors: Polygraphy's or trtexec's JSON, or an .npz file.
        converted: The same, or COCO results from your own pipeline. None with `as_precision`, or only to save inputs.
        as_precision: Compare the source with what a plain conversion to FP16 would make of it.
        labels: Also measure mAP, as `eval` does.
        limit: Use only the first images. By default all that have labels, results or a dump; else 32.
        conf: The score at which changes are counted.
        report: Where to write an HTML page.
        save_inputs: A folder for the preprocessed images, in Polygraphy's format and as raw files for trtexec.
    """
    json_text, summary, _ = _core.compare(
        source=arguments.to_model(source),
        converted="" if converted is None else arguments.to_model(converted),
        images=arguments.to_images(images),
        as_precision=arguments.to_optional_choice("as_precision", _core.Precision, as_precision),
        labels=arguments.to_path(labels),
        limit=None if limit is None else arguments.to_limit(limit),
        conf=conf,
        report=arguments.to_path(report),
        save_inputs=arguments.to_path(save_inputs),
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=to_description(describe, names, inputs),
        weights=arguments.to_path(weights),
        run=arguments.to_run(threads, runtime, provider, overwrite),
        progress=progress,
    )
    return Result(json_text, summary)

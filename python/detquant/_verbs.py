"""The verbs. The package's docstring describes the arguments that they share."""

from collections.abc import Iterable
from typing import Literal

from detquant import _arguments as arguments
from detquant import _core
from detquant._arguments import Channels, Fit, Images, Inputs, Model, Names, Nms, Path, Progress, Size
from detquant._results import ExportResult, QuantizeResult, Result


def quantize(
    model: Model,
    images: Images,
    *,
    output: Path | None = None,
    effort: Literal["quick", "normal"] = "normal",
    limit: int = 96,
    keep_float: str | Iterable[str] = (),
    plan: Path | None = None,
    save_plan: Path | None = None,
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
    threads: int = 0,
    progress: Progress | None = None,
) -> QuantizeResult:
    """Turns a float detector into an INT8 one with the same inputs and outputs, and checks it on ONNX Runtime.

    A failed check raises nothing: the model is still written, the result's `passed` is false and `verdict` says why.

    Args:
        output: By default NAME.int8.onnx in the working directory. A model given as bytes is then only returned.
        effort: "quick" sets ranges only; "normal" also refits the weights.
        limit: How many images to draw. A quarter of them is kept for the check.
        keep_float: Patterns with * and ? for the names of convolutions to leave in float.
        plan: A saved plan to replay.
        save_plan: Where to save the plan, as text that can be edited.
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
        effort=arguments.to_choice("effort", _core.Effort, effort),
        limit=arguments.to_limit(limit),
        keep_float=arguments.to_words(keep_float),
        plan=arguments.to_path(plan),
        save_plan=arguments.to_path(save_plan),
        val=arguments.to_images(val),
        labels=arguments.to_path(labels),
        max_drop=max_drop,
        conf=conf,
        nms=None if nms is None else arguments.to_choice("nms", _core.Nms, nms),
        iou=iou,
        max_det=max_det,
        without=arguments.to_words(without),
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=arguments.to_description(describe, names, inputs),
        threads=threads,
        progress=progress,
    )
    return QuantizeResult(json_text, summary, quantized)


def inspect(
    model: Model,
    images: Images = (),
    *,
    save: Path | None = None,
    code: Literal["python"] | None = None,
    mean: Channels = (),
    std: Channels = (),
    bgr: bool | None = None,
    fit: Fit | None = None,
    size: Size | None = None,
    describe: Path | None = None,
    names: Names = (),
    inputs: Inputs | None = None,
    threads: int = 0,
    progress: Progress | None = None,
) -> Result:
    """Describes a model: its `inputs`, `outputs`, `head`, `preprocess` and `tail_nodes`.

    Args:
        images: They let the preprocessing be tried, and the ranges be measured.
        save: Where to write the description, to edit and pass as `describe`.
        code: Puts in the result's `code` a script that runs the model without detquant.
    """
    json_text, summary, _ = _core.inspect(
        model=arguments.to_model(model),
        images=arguments.to_images(images),
        save=arguments.to_path(save),
        code=arguments.to_choice("code", _core.Language, code or "none"),
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=arguments.to_description(describe, names, inputs),
        threads=threads,
        progress=progress,
    )
    return Result(json_text, summary)


def eval(
    models: Model | Iterable[Model],
    images: Images,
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
        description=arguments.to_description(describe, names, inputs),
        threads=threads,
        progress=progress,
    )
    return Result(json_text, summary)


def detect(
    model: Model,
    images: Images,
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
        description=arguments.to_description(describe, names, inputs),
        threads=threads,
        progress=progress,
    )
    return Result(json_text, summary)


def export(
    model: Model,
    *,
    output: Path | None = None,
    nms: Nms = "batch",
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
    threads: int = 0,
    progress: Progress | None = None,
) -> ExportResult:
    """Attaches the decode and NMS, so that any detector, float or quantized, has the same outputs.

    Args:
        output: Without one, the model is only returned.
        nms: "none" gives every candidate's box and scores; "batch" and "flat" are SuperGradients' formats.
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
        preprocess_inside=preprocess,
        conf=conf,
        iou=iou,
        max_det=max_det,
        preprocess=arguments.to_preprocess(mean, std, bgr, fit, size),
        description=arguments.to_description(describe, names, inputs),
        threads=threads,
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
        description=arguments.to_description(describe, names, inputs),
        threads=threads,
        progress=progress,
    )
    return Result(json_text, summary)

# NanoTrack: one backbone at two sizes, and a head that compares their features.
version: 1
parts:
  template:
    model: nanotrackv3_backbone.onnx
    size: 127
  search:
    model: nanotrackv3_backbone.onnx
  head:
    model: nanotrackv3_head.onnx
    inputs:
      input1: template
      input2: search

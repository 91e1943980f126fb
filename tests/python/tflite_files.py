"""TFLite files that no converter would write."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers


class Again:
    """Packs a table once, so that a list can name it any number of times."""

    def __init__(self, table):
        self.table, self.offset = table, None

    def Pack(self, builder):
        self.offset = self.offset or self.table.Pack(builder)
        return self.offset


def relu_model(steps=1, constants=0, entries=0, custom_options=None):
    """One RELU, a constant of 1 MiB and an entry of metadata, each listed so many times."""
    step = schema.OperatorT(inputs=[0], outputs=[1], customOptions=list(flexbuffers.Dumps(custom_options or {})))
    edges = [schema.TensorT(shape=[2], name=name) for name in "xy"]
    tensors = edges + [Again(schema.TensorT(shape=[1 << 18], buffer=1))] * constants
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(builtinCode=schema.BuiltinOperator.RELU)],
        subgraphs=[schema.SubGraphT(tensors=tensors, inputs=[0], outputs=[1], operators=[Again(step)] * steps)],
        buffers=[schema.BufferT(), schema.BufferT(data=np.zeros(1 << 20, np.uint8))],
        metadata=[Again(schema.MetadataT(name="key"))] * entries,
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())

"""Export to ONNX, checked against torch."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from rotorwatch.monitor.models.network import OnnxModel

OPSET = 18  # onnx's default is newer than the runtime accepts
TOLERANCE = 1e-4


def export(
    network: torch.nn.Module,
    examples: torch.Tensor,
    path: Path,
    *,
    features: str,
    classes: Sequence[str],
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Write `network`, which maps features to scores, if the runtime agrees with it on `examples`."""
    network.eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (examples[:2],),
            input_names=["features"],
            output_names=["scores"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            opset_version=OPSET,
            external_data=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]  # the exporter records stack traces, with the trainer's file paths
    onnx.helper.set_model_props(
        model, {"features": features, "classes": ",".join(classes), **(metadata or {})}
    )
    content = model.SerializeToString()
    with torch.no_grad():
        expected = network(examples).numpy()
    difference = np.abs(OnnxModel(content, features=features)(examples.numpy()) - expected).max()
    if not difference < TOLERANCE:
        raise RuntimeError(f"the exported model differs from torch by {difference:.2g}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)

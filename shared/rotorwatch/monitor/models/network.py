"""A trained network, run by onnxruntime. The only module that imports it."""

import hashlib
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError

SHIPPED = Path(__file__).parent


class OnnxModel:
    """Maps features (batch, n) to one score a class (batch, classes), on one thread.

    The file declares the features and classes it was trained on, and one trained on others is refused.
    """

    def __init__(
        self, source: Path | bytes, *, features: str, classes: tuple[str, ...] | None = None
    ) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # more threads spin while idle
        options.log_severity_level = 4
        name = source if isinstance(source, Path) else "model"
        try:
            content = source.read_bytes() if isinstance(source, Path) else source
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from error
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(f"{name}: not a usable ONNX model") from error
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        if self.metadata.get("features") != features:
            raise InputError(f"{name}: trained on features {self.metadata.get('features')}, not {features}")
        self.classes = tuple(self.metadata.get("classes", "").split(","))
        if classes and self.classes != classes:
            raise InputError(f"{name}: its classes are not {', '.join(classes)}")
        self.id = hashlib.sha256(content).hexdigest()[:12]

    def __call__(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        scores: NDArray[np.float32] = self._session.run(["scores"], {"features": features})[0]
        return scores

"""Arrays as fields of what an edge keeps in JSON."""

from base64 import b64decode, b64encode
from io import BytesIO
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _packed(array: NDArray[Any]) -> str:
    np.save(content := BytesIO(), array)
    return b64encode(content.getvalue()).decode()


def _unpacked(text: object) -> NDArray[Any]:
    array: NDArray[Any] = np.lib.format.read_array(BytesIO(b64decode(str(text))))
    return array


Array = Annotated[NDArray[Any], PlainValidator(_unpacked), PlainSerializer(_packed)]

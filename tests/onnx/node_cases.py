"""Writes the node tests of the installed ONNX, whose wheel holds only their generators.

Usage: node_cases.py FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from case_files import write_case
from onnx.backend.test.case.node import collect_testcases


def main() -> None:
    warnings.simplefilter("ignore")  # Some generators overflow on purpose.
    for case in collect_testcases(None):
        inputs, outputs = case.data_sets[0]
        tensors = np.ndarray | np.generic | onnx.TensorProto
        if all(isinstance(value, tensors) for value in (*inputs, *outputs)):
            write_case(Path(sys.argv[1]) / "node" / case.name, case.model, inputs, outputs)


if __name__ == "__main__":
    main()

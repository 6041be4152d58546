"""Varies ONNX's node tests along the operators' schemas, with ONNX Runtime's answers.

The tests use the newest version of an operator and few types. From each of one node this makes
cases in every other version, with each attribute left out, with each default written out, and in
each other type. A case is kept if ONNX's checker and ONNX Runtime both accept it.
Usage: schema_cases.py NODE_TESTS FOLDER
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from case_files import ask_onnxruntime, write_case
from numpy.typing import NDArray
from onnx import defs, helper, numpy_helper

FIRST_OPSET = 7
TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(bool)": np.bool_,
    **{
        f"tensor({sign}int{bits})": f"{sign}int{bits}"
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
PLAIN_DTYPES = {np.dtype(dtype) for dtype in TYPES.values()}
SKIPPED = {"Bernoulli", "Dropout", "ImageDecoder"}


@dataclass(frozen=True)
class Case:
    node: onnx.NodeProto
    opset: int
    inputs: dict[str, NDArray[Any]]

    def schema(self) -> defs.OpSchema:
        return defs.get_schema(self.node.op_type, self.opset)

    def with_attributes(self, attributes: list[onnx.AttributeProto]) -> "Case":
        node = helper.make_node(self.node.op_type, self.node.input, self.node.output)
        node.attribute.extend(attributes)
        return replace(self, node=node)

    def model(self) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self.node.output if name]
        graph = helper.make_graph([self.node], "case", inputs, outputs)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def read(folder: Path) -> Case | None:
    model = onnx.load(folder / "model.onnx")
    graph, node = model.graph, model.graph.node[0]
    values = [*graph.input, *graph.output]
    if len(graph.node) > 1 or node.domain or node.op_type in SKIPPED:
        return None
    if not all(value.type.HasField("tensor_type") for value in values):
        return None
    inputs = {
        value.name: numpy_helper.to_array(
            onnx.load_tensor(folder / f"test_data_set_0/input_{i}.pb")
        )
        for i, value in enumerate(graph.input)
    }
    if not all(x.dtype in PLAIN_DTYPES for x in inputs.values()):
        return None
    return Case(node, model.opset_import[0].version, inputs)


def versions(case: Case) -> Iterator[Case]:
    """What is an input in the test may have been an attribute of the same name before."""
    names = [parameter.name for parameter in case.schema().inputs]
    for schema in defs.get_all_schemas_with_history():
        if schema.name != case.node.op_type or schema.domain:
            continue
        opset = max(schema.since_version, FIRST_OPSET)
        if defs.get_schema(schema.name, opset).since_version != schema.since_version:
            continue
        node = helper.make_node(schema.name, [], case.node.output)
        node.attribute.extend(case.node.attribute)
        for i, value in enumerate(case.node.input):
            name = names[min(i, len(names) - 1)]
            attribute = schema.attributes.get(name) if i >= len(schema.inputs) else None
            if attribute is None:
                node.input.append(value)
            elif value and case.inputs[value].size:
                is_list = attribute.type.name.endswith("S")
                numbers = case.inputs[value].ravel().tolist()
                node.attribute.append(
                    helper.make_attribute(name, numbers if is_list else numbers[0])
                )
        yield Case(node, opset, {k: x for k, x in case.inputs.items() if k in node.input})


def defaults(case: Case) -> Iterator[tuple[str, Case]]:
    given = list(case.node.attribute)
    for attribute in given:
        yield f"no_{attribute.name}", case.with_attributes([a for a in given if a != attribute])
    absent = [
        declared.default_value
        for name, declared in case.schema().attributes.items()
        if declared.default_value.name and all(name != attribute.name for attribute in given)
    ]
    if absent:
        yield "defaults", case.with_attributes(given + absent)


def types(case: Case) -> Iterator[tuple[str, Case]]:
    parameters = case.schema().inputs
    for constraint in case.schema().type_constraints:
        bound = [
            value
            for i, value in enumerate(case.node.input)
            if value
            and parameters[min(i, len(parameters) - 1)].type_str == constraint.type_param_str
        ]
        for dtype in (np.dtype(TYPES[t]) for t in constraint.allowed_type_strs if t in TYPES):
            if bound and dtype != case.inputs[bound[0]].dtype:
                with np.errstate(invalid="ignore"):
                    cast = {name: case.inputs[name].astype(dtype) for name in bound}
                yield (
                    f"{constraint.type_param_str}_{dtype}",
                    replace(case, inputs=case.inputs | cast),
                )


def write(case: Case, folder: Path) -> bool:
    model = case.model()
    try:
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
        results = ask_onnxruntime(model, case.inputs)
    except Exception:  # Each of the two has its own exceptions, with no common base.
        return False
    if not all(isinstance(y, np.ndarray) and y.dtype in PLAIN_DTYPES for y in results):
        return False
    write_case(folder, model, case.inputs.values(), results)
    return True


def main() -> None:
    tests, target = Path(sys.argv[1]), Path(sys.argv[2]) / "onnxruntime"
    written = 0
    for folder in sorted(tests.iterdir()):
        original = read(folder)
        for case in versions(original) if original else ():
            name = f"{folder.name}_opset{case.opset}"
            if write(case, target / name):
                variants = [*defaults(case), *types(case)]
                written += 1 + sum(write(each, target / f"{name}_{how}") for how, each in variants)
    print(f"wrote {written} cases")


if __name__ == "__main__":
    main()

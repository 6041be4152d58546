# shellcheck shell=bash disable=SC2154
# Real networks, exported from PyTorch and compared with ONNX Runtime on every backend.
python_env
build_targets tensorrt_cli model_worker classify detect
"$python" -m pytest -p no:cacheprovider --quiet "$root/tests/models" \
  --build-dir "$build" --models-dir "${TENSORRT_MODELS_DIR:-$cache/models}"

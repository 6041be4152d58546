# shellcheck shell=bash disable=SC2154
# The Python package, installed with pip outside the checkout: from a git URL and from a wheel.
need_packages python3-dev espeak-ng
python_env
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# pip installs a commit, so the working tree becomes one.
git init --quiet "$work/source"
snapshot=(git --git-dir "$work/source/.git" --work-tree "$root")
"${snapshot[@]}" add --all
"${snapshot[@]}" -c user.name=tests -c user.email=tests@localhost commit --quiet --message Snapshot

# With the same compiler and relative paths in each run, ccache keeps the library's objects.
setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
export TMPDIR=$work CCACHE_BASEDIR=$work SKBUILD_BUILD_DIR=build
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_BUILD_PARALLEL_LEVEL
CXX=$(setting CMAKE_CXX_COMPILER) CMAKE_ARGS=-DTENSORRT_WERROR=$(setting TENSORRT_WERROR)
export CXX CMAKE_ARGS

# Installs $2 into the new environment $1, and uses it there.
check_install() {
  "$python" -m venv --without-pip "$work/$1"
  "$python" -m pip --python "$work/$1/bin/python" install --quiet --no-compile \
    --disable-pip-version-check --cache-dir "$work/pip" "$2"
  "$work/$1/bin/python" -I installed.py digits.onnx
}

cd "$work" || exit
cp "$root/tests/python/installed.py" "$root/examples/digits/digits.onnx" .
check_install from-git "git+file://$work/source@$("${snapshot[@]}" rev-parse HEAD)"
# pip keeps the wheel that it builds from a commit.
wheel=$(find "$work/pip" -name 'tensor_runtime-*.whl')
echo "$(basename "$wheel") has $(stat -c %s "$wheel") bytes"
check_install from-wheel "$wheel"

package=$(echo "$work"/from-wheel/lib/*/site-packages/tensor_runtime)
system='lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so'
if ldd "$package"/_native.*.so | grep '=>' | grep -vE "$system|=> $package/"; then
  echo "The wheel needs the libraries above, which it does not hold." >&2
  exit 1
fi

mkdir path && cp -r "$package" path
export PYTHONPATH=$work/path
"$python" -m pytest -p no:cacheprovider --quiet "$root/tests/python"

#!/bin/sh
# Builds one manylinux wheel for every CPython from 3.11 on, and for the free-threaded 3.14. `make wheel` runs this.
# Usage: build-wheel.sh TOOLS FREE_THREADED_PYTHON OUTPUT_FOLDER
# TOOLS is a conda environment with Python, the packaging tools, and a GCC whose system root has an old glibc.
set -eu
tools=$1 free_threaded=$2 output=$3
machine=$(uname -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

export PATH="$tools/bin:$PATH"
# The interpreters' own flags would name their folders in the modules.
export CC="$machine-conda-linux-gnu-gcc" CFLAGS="-Werror=implicit-function-declaration -g0"
export LDSHARED="$CC -shared"

# From a source archive, so that nothing left over in the checkout's build folder gets in.
python -m build --quiet --sdist --outdir "$scratch" .
for python in "$tools/bin/python" "$free_threaded"; do
    pip --python "$python" wheel --quiet --no-deps --no-cache-dir --wheel-dir "$scratch" "$scratch"/*.tar.gz
done

# With both modules, the tool also measures a Python of the other kind without a compiler.
wheel unpack "$scratch"/*-abi3-*.whl --dest "$scratch/stable"
wheel unpack "$scratch"/*-cp314t-*.whl --dest "$scratch/free-threaded"
cp "$scratch"/free-threaded/*/opari_py/python/_probes.*.so "$scratch"/stable/*/opari_py/python/
cp "$scratch"/free-threaded/*/opari_py/_compiled.*.so "$scratch"/stable/*/opari_py/
for module in $(find "$scratch/stable" -name '*.so'); do
    patchelf --remove-rpath "$module"
done
mkdir "$scratch/both"
wheel pack "$scratch"/stable/* --dest-dir "$scratch/both"
wheel tags --remove --python-tag +cp314 --abi-tag +cp314t "$scratch"/both/*.whl

# It refuses a module that needs a later glibc, or a library that not every system has.
auditwheel repair --only-plat --plat "manylinux_2_17_$machine" --wheel-dir "$output" "$scratch"/both/*.whl

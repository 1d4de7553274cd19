# What tools/aarch64 and tools/windows share. Their first argument is a Python with the dev extra.
python=$(realpath --no-symlinks "$1")
pytest_arguments=("${@:2}")
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
cd "$(dirname "$0")/.."

# Not in the clone, where setuptools would follow Wine's link to the root in search of packages.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Takes a platform as conda and as uv name it. Fills $work with that platform's Python, its
# libraries, and a copy of the package and the tests without compiled kernels.
prepare() {
    micromamba create --quiet --yes --prefix "$work/python" --platform "$1" \
        --channel conda-forge "python=$version"
    "$python" -m uv pip install --quiet --target "$work/libraries" --python-platform "$2" \
        --only-binary :all: --requirements pyproject.toml onnx pandas polars pytest
    mkdir "$work/copy"
    cp -R sklearn_ensembles tests pyproject.toml "$work/copy"
    find "$work/copy" -name '*.so' -delete
}

# Takes the command that starts that Python.
run_tests() {
    cd "$work/copy"
    PYTHONPATH=../libraries OMP_WAIT_POLICY=passive "$@" -m pytest -q "${pytest_arguments[@]}"
}

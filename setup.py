"""Compiles the Cython kernels. All other packaging is in pyproject.toml."""

import os
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

CORE = Path("sklearn_ensembles/_core")

# A fused multiply-add rounds differently, and every kernel variant must give the same bits.
# Nothing reads the floating-point flags, and saying so lets loops with comparisons vectorise.
COMPILE_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math"]

# For tools/sanitize
IS_SANITIZED = "SANITIZE_KERNELS" in os.environ
LINK_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if IS_SANITIZED else []
if IS_SANITIZED:
    COMPILE_FLAGS += ["-O1", "-g1", "-fno-wrapv", *LINK_FLAGS]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": IS_SANITIZED,
    "wraparound": False,
    "initializedcheck": IS_SANITIZED,
    "cdivision": True,
    "auto_pickle": False,
}


class BuildKernels(build_ext):
    """Adds OpenMP where the compiler has it; without it the kernels run on one thread."""

    def build_extensions(self) -> None:
        self.parallel = os.cpu_count()
        if self.has_openmp():
            for extension in self.extensions:
                if extension.name.endswith(".threads"):
                    extension.extra_compile_args = [*COMPILE_FLAGS, "-fopenmp"]
                    extension.extra_link_args = [*LINK_FLAGS, "-fopenmp"]
        super().build_extensions()

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text("#include <omp.h>\nint main(void) { return omp_get_thread_num(); }\n")
            try:
                objects = self.compiler.compile([str(source)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                return False
        return True


kernels = Extension(
    "*",
    [str(CORE / "**" / "*.pyx")],
    include_dirs=[str(CORE / "vector")],
    depends=[str(header) for header in CORE.glob("vector/*.h")],
    extra_compile_args=COMPILE_FLAGS,
    extra_link_args=LINK_FLAGS,
)

# Cython's memoryview code is compiled once, instead of into every kernel.
runtime = Extension("sklearn_ensembles._core._cyutility", [str(CORE / "_cyutility.c")])

# Cython's worker processes may import this file again.
if __name__ == "__main__":
    setup(
        ext_modules=cythonize(
            [kernels, runtime],
            build_dir="build",
            nthreads=os.cpu_count(),
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=runtime.name,
        ),
        cmdclass={"build_ext": BuildKernels},
    )

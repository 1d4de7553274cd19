"""Compiles the Cython kernels. All other packaging is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = Path("sklearn_ensembles/_core")

# A fused multiply-add rounds differently, and every kernel variant must give the same bits.
# Nothing reads the floating-point flags, and saying so lets loops with comparisons vectorise.
GCC_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math"]
# MSVC knows `restrict` from C11 on. It optimises already, and fuses nothing for plain x86-64.
MSVC_FLAGS = ["/std:c11", "/fp:precise"]
# These come last, unlike CFLAGS, so that -O0 can make a quick build.
USER_FLAGS = os.environ.get("KERNEL_CFLAGS", "").split()

# For tools/sanitize
IS_SANITIZED = "SANITIZE_KERNELS" in os.environ
LINK_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if IS_SANITIZED else []
if IS_SANITIZED:
    GCC_FLAGS += ["-O1", "-g1", "-fno-wrapv", *LINK_FLAGS]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": IS_SANITIZED,
    "wraparound": False,
    "initializedcheck": IS_SANITIZED,
    "cdivision": True,
    "auto_pickle": False,
}


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        flags = MSVC_FLAGS if self.compiler.compiler_type == "msvc" else GCC_FLAGS
        for extension in self.extensions:
            if extension.name != runtime.name:
                extension.extra_compile_args = flags + USER_FLAGS
        self.parallel = os.cpu_count()
        super().build_extensions()


kernels = Extension(
    "*",
    [str(CORE / "**" / "*.pyx")],
    include_dirs=[str(CORE), str(CORE / "vector")],
    depends=[str(header) for header in CORE.rglob("*.h")],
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

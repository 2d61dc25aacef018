from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

FLAGS = {"cxx": ["-O2", "-std=c++14"], "nvcc": ["-O2", "-std=c++14"]}

setup(
    name="row_norm",
    ext_modules=[CUDAExtension("row_norm", ["bind.cpp", "row_norm.cu"], extra_compile_args=FLAGS)],
    cmdclass={"build_ext": BuildExtension},
)

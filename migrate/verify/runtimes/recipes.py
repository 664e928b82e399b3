"""What each runtime is made of."""

from dataclasses import dataclass, replace

Capability = tuple[int, int]

_LINUX, _INTEL_MAC, _ARM_MAC = "Linux x86_64", "Darwin x86_64", "Darwin arm64"
_PADDLES_INDEX = "https://www.paddlepaddle.org.cn/packages/stable/{}/"


@dataclass(frozen=True)
class Recipe:
    """`paddle` is installed without its declared needs, and `needs` in their place.

    A wheel from Paddle's own `index` may declare CUDA's libraries, and so gets what it declares too.
    `kernels` are the compute capabilities that it was compiled for, and `gigabytes` its rough size on disk.
    """

    paddle: str
    needs: tuple[str, ...]
    pythons: tuple[str, ...]
    flag: str
    platforms: tuple[str, ...] = (_LINUX,)
    index: str | None = None
    conda_libraries: tuple[str, ...] = ()
    kernels: tuple[Capability, ...] = ()
    gigabytes: int = 0

    def runs_on(self, card: Capability) -> bool:
        """Code compiled for one capability runs on later minor versions of the same major one."""
        return any(card[0] == major and card[1] >= minor for major, minor in self.kernels)


def _cuda_libraries(suffix: str) -> list[str]:
    names = ("cublas", "cuda-nvrtc", "cuda-runtime", "cufft", "curand", "cusolver", "cusparse")
    return [f"nvidia-{name}-{suffix}" for name in names]


# Every runtime gets these, so that a script's own imports work on both sides or on neither.
_COMMON = ("astor", "nltk", "prettytable", "requests", "setuptools", "six")
# The last that have `Image.ANTIALIAS`, and `yaml.load` without a loader.
_OF_THEIR_TIME = (*_COMMON, "pillow==9.5.0", "pyyaml==5.4.1")
_OF_TODAY = (*_COMMON, "pillow", "pyyaml", "decorator", "httpx", "opt-einsum==3.3.0", "scipy")

# 1.8.5 does not import with the newest protobuf or NumPy that its metadata admits, and the
# OpenCV that it asks for needs X11 libraries.
OLD = Recipe(
    paddle="paddlepaddle==1.8.5",
    needs=(
        *_OF_THEIR_TIME,
        *("decorator==4.4.2", "funcsigs", "gast==0.3.3", "numpy==1.19.5", "objgraph"),
        *("opencv-python-headless==4.2.0.34", "protobuf==3.20.3", "scipy==1.7.3"),
    ),
    pythons=("3.8",),
    flag="--old-python",
    platforms=(_LINUX, _INTEL_MAC),
)
# No CPU wheel of 2.0 to 2.5 is published. This one trains on a CPU, if it finds libcudart.
PADDLE_2_4 = Recipe(
    paddle="paddlepaddle-gpu==2.4.2",
    needs=(
        *_OF_THEIR_TIME,
        *("decorator", "numpy==1.23.5", "opencv-python-headless==4.6.0.66", "opt-einsum==3.3.0"),
        *("paddle-bfloat==0.1.7", "protobuf==3.20.0", "scipy"),
    ),
    pythons=("3.8",),
    flag="--old-python",
    conda_libraries=("cudatoolkit=10.2",),
    gigabytes=3,
)
# With protobuf 7, 2.6.2's fleet crashes.
NEW = Recipe(
    paddle="paddlepaddle==2.6.2",
    needs=(*_OF_TODAY, "numpy==1.26.4", "opencv-python-headless==4.10.0.84", "protobuf>=3.20.2,<7"),
    pythons=("3.11", "3.12", "3.10", "3.9"),
    flag="--new-python",
    platforms=(_LINUX, _INTEL_MAC, _ARM_MAC, "Linux aarch64"),
)
PADDLE_3 = Recipe(
    paddle="paddlepaddle==3.3.1",
    needs=(
        *_OF_TODAY,
        *("networkx", "numpy>=2,<2.5", "opencv-python-headless==4.10.0.84", "protobuf<8"),
        *("safetensors", "typing-extensions"),
    ),
    pythons=("3.11", "3.12", "3.13", "3.10"),
    flag="--new-python",
    platforms=(_LINUX, _ARM_MAC),
)


def _for_cards(recipe: Recipe, version: str, cuda: str | None, *kernels: Capability) -> Recipe:
    index = cuda and _PADDLES_INDEX.format(cuda)
    paddle = f"paddlepaddle-gpu=={version}"
    return replace(recipe, paddle=paddle, platforms=(_LINUX,), index=index, kernels=kernels, gigabytes=6)


# By the release that code was written for.
RUNTIME_FOR = {"1.6": "1.8", "1.8": "1.8", "2.4": "2.4", "2.6": "2.6"}
ON_CPU = {"1.8": OLD, "2.4": PADDLE_2_4, "2.6": NEW, "3.3": PADDLE_3}
# Before Paddle 3, the GPU wheels load CUDA's libraries at run time, but neither bundle nor declare them.
ON_GPU = {
    "1.8": [
        replace(
            _for_cards(OLD, "1.8.5.post107", None, (3, 0), (5, 0), (6, 0), (7, 0)),
            conda_libraries=("cudatoolkit=10.0", "cudnn=7.6"),
            gigabytes=3,
        )
    ],
    "2.4": [],
    "2.6": [
        replace(
            _for_cards(NEW, "2.6.2", None, (6, 1), (7, 0), (8, 0)),
            needs=(*NEW.needs, "nvidia-cudnn-cu11==8.6.0.163", *_cuda_libraries("cu11")),
        ),
        replace(
            _for_cards(NEW, "2.6.2.post120", "cu120", (9, 0)),
            needs=(*NEW.needs, "nvidia-cudnn-cu12==8.9.7.29", *_cuda_libraries("cu12")),
        ),
    ],
    "3.3": [
        _for_cards(PADDLE_3, "3.3.1", "cu118", (7, 0), (8, 0)),
        _for_cards(PADDLE_3, "3.3.1", "cu129", (9, 0), (10, 0), (12, 0)),
    ],
}

"""The Paddle 3 that dygraph output must also run on."""

from dataclasses import replace

from paddle_migrate.verify.runtimes.build import NEW

THREE = replace(
    NEW,
    paddle="paddlepaddle==3.3.1",
    needs=(
        "httpx",
        "networkx",
        "numpy==2.4.6",
        "opt-einsum==3.3.0",
        "pillow",
        "protobuf",
        "safetensors",
        "setuptools",
        "typing-extensions",
    ),
    pythons=("3.11", "3.12", "3.13"),
)

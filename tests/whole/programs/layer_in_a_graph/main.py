import numpy as np
from model import Model

model = Model()
for _ in range(3):
    print("OUT loss", model.step({"x": np.float32([[1, 2], [0, -1]]), "y": np.float32([1, -2])})[0])

"""Dygraph: a GAN with two optimizers and noise drawn by Paddle."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


class Generator(nn.Layer):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(5, 36)
        self.up = nn.Conv2DTranspose(4, 2, 4, stride=2, padding=1, bias_attr=False)
        self.norm = nn.InstanceNorm2D(2, 1e-3)

    def forward(self, noise):
        x = F.relu(self.project(noise)).reshape([-1, 4, 3, 3])
        return paddle.tanh(self.norm(self.up(x)))


class Critic(nn.Layer):
    def __init__(self):
        super().__init__()
        self.down = nn.Conv2D(2, 3, 3, stride=2, weight_attr=nn.initializer.Normal(0.0, 0.2))
        self.verdict = nn.Linear(12, 1)

    def forward(self, image):
        x = F.leaky_relu(self.down(image), 0.2)
        return self.verdict(x.reshape([-1, 12]))


generator, critic = Generator(), Critic()
forge = paddle.optimizer.Adam(2e-3, beta1=0.5, parameters=generator.parameters())
judge = paddle.optimizer.RMSProp(1e-3, rho=0.9, parameters=critic.parameters())
for _ in range(8):
    real = paddle.to_tensor(np.random.uniform(-1, 1, (4, 2, 6, 6)).astype("float32"))
    noise = paddle.uniform([4, 5])
    fake = generator(noise)
    critic_loss = paddle.mean((critic(real) - 1) ** 2 + critic(fake.detach()) ** 2)
    judge.clear_grad()
    critic_loss.backward()
    judge.step()
    generator_loss = paddle.mean((critic(fake) - 1) ** 2)
    forge.clear_grad()
    generator_loss.backward()
    forge.step()
    print(critic_loss.numpy(), generator_loss.numpy())

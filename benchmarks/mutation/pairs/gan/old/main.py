"""Dygraph: a GAN with two optimizers and noise drawn by Paddle."""

import numpy as np
import paddle.fluid as fluid
from paddle.fluid import dygraph, layers


class Generator(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.project = dygraph.Linear(5, 36, act="relu")
        self.up = dygraph.Conv2DTranspose(4, 2, 4, padding=1, stride=2, bias_attr=False)
        self.norm = dygraph.InstanceNorm(2, 1e-3)

    def forward(self, noise):
        x = layers.reshape(self.project(noise), [-1, 4, 3, 3])
        return layers.tanh(self.norm(self.up(x)))


class Critic(dygraph.Layer):
    def __init__(self):
        super().__init__()
        self.down = dygraph.Conv2D(2, 3, 3, stride=2, param_attr=fluid.initializer.Normal(0.0, 0.2))
        self.verdict = dygraph.Linear(12, 1)

    def forward(self, image):
        x = layers.leaky_relu(self.down(image), 0.2)
        return self.verdict(layers.reshape(x, [-1, 12]))


with dygraph.guard():
    generator, critic = Generator(), Critic()
    forge = fluid.optimizer.Adam(2e-3, beta1=0.5, parameter_list=generator.parameters())
    judge = fluid.optimizer.RMSProp(1e-3, rho=0.9, parameter_list=critic.parameters())
    for _ in range(8):
        real = dygraph.to_variable(np.random.uniform(-1, 1, (4, 2, 6, 6)).astype("float32"))
        noise = layers.uniform_random([4, 5])
        fake = generator(noise)
        critic_loss = layers.mean(layers.square(critic(real) - 1) + layers.square(critic(fake.detach())))
        critic_loss.backward()
        judge.minimize(critic_loss)
        critic.clear_gradients()
        generator_loss = layers.mean(layers.square(critic(fake) - 1))
        generator_loss.backward()
        forge.minimize(generator_loss)
        generator.clear_gradients()
        print(critic_loss.numpy(), generator_loss.numpy())

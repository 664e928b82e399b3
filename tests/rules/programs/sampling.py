import numpy as np
from given import floats, hidden, options, tensor
from paddle.fluid import layers


@options(random=True)
def case_random_tensors():
    batch, out = floats(400, 3, batched=True), layers.create_tensor("float32")
    return (
        layers.randn([200, 200]),
        layers.randn([200, 200], out, stop_gradient=False),
        layers.randint(1),
        layers.randint(50, shape=[200, 100]),
        layers.randint(10, 90, hidden([[200, 100]])[0], dtype="int32", stop_gradient=True),
        layers.randperm(50),
        layers.randperm(50, dtype="int32", stop_gradient=False),
        layers.uniform_random_batch_size_like(batch, [1, 50], min=2.0, max=5.0),
        layers.gaussian_random_batch_size_like(batch, [100, 1], 0, 1, mean=1.0, std=3.0),
    )


@options(random=True)
def case_sampled_ids_and_crops():
    chances = tensor(np.tile([0.1, 0.0, 0.6, 0.3], (9000, 1)), batched=True)
    images = tensor(np.tile(np.arange(400.0).reshape(20, 20), (4000, 1, 1)), batched=True)
    return layers.sampling_id(chances), layers.random_crop(images, [2, 3])


def case_a_crop_is_one_window():
    crops = layers.random_crop(tensor(np.arange(120.0).reshape(2, 3, 4, 5)), [2, 3])
    return crops - layers.reduce_min(crops, [2, 3], keep_dim=True)


def case_normal():
    given, listed = layers.Normal(floats(2, 3), floats(2, 3, low=0.5)), layers.Normal([0.0, 1.0, 2.0], 2.0)
    single = layers.Normal(1.0, 2.0)
    return [(d.entropy(), d.log_prob(floats(2, 3)), d.kl_divergence(given)) for d in (given, listed, single)]


def case_uniform():
    both = layers.Uniform(floats(3, high=-1), floats(3, low=1)), layers.Uniform(np.full(3, -1.0), [2.0])
    return [(d.entropy(), d.log_prob(floats(3, low=-1, high=1))) for d in both]


def case_categorical_and_multivariate():
    first, second = layers.Categorical(floats(2, 4)), layers.Categorical([0.5, 1.0, -1.0, 2.0])
    near = layers.MultivariateNormalDiag(floats(2), layers.diag(floats(2, low=0.5)))
    far = layers.MultivariateNormalDiag(floats(2), layers.diag(floats(2, low=0.5)))
    return first.entropy(), first.kl_divergence(second), near.entropy(), near.kl_divergence(far)


@options(random=True)
def case_samples():
    low, high = tensor([[1.0], [1.0]], batched=True), tensor([[3.0], [3.0]], batched=True)
    return (
        layers.Normal(1.0, 2.0).sample([200, 200]),
        layers.Normal([1.0, 4.0], [2.0]).sample([20000]),
        layers.Normal(low, high).sample([20000]),
        layers.Uniform(1.0, 3.0).sample([20000]),
        layers.Uniform(low, high).sample([10000]),
    )

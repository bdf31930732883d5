"""Gradient descent in JAX, with compiled and eager operations."""

import sys

import jax
import jax.numpy as jnp
import numpy
import steps

gpu = jax.devices("gpu")[0]
target = jax.device_put(numpy.linspace(0, 1, 1 << 20, dtype=numpy.float32), gpu)
weights = jnp.zeros_like(target)
gradient = jax.jit(jax.grad(lambda w, t: jnp.sum((jnp.tanh(w) - t) ** 2)))


def step(_number):
    global weights
    weights = weights - 0.01 * gradient(weights, target)
    return float(weights.max())


steps.run(step, sys.argv[1:])

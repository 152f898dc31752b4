"""Prints torch.nn.LSTM's seconds to train and to predict. Runs in an environment of its own, for bench_layer."""

import sys

import torch

from benchmarks.harness import best_seconds

batch, length, dim, units = map(int, sys.argv[1:])
lstm, x = torch.nn.LSTM(dim, units), torch.randn(length, batch, dim, requires_grad=True)
torch.set_flush_denormal(True)  # as TensorFlow does; vanishing gradients would slow it otherwise
train = best_seconds({"": lambda: lstm(x)[1][0].sum().backward()})[""]
with torch.inference_mode():
    print(train, best_seconds({"": lambda: lstm(x)})[""])

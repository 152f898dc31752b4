"""Compiles a cell's own step, and its gradient, into one loop for the CPU at hand. See docs/loop.md."""

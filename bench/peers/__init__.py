"""Times twinsgd beside JAX, PyTorch, numba and scikit-learn. Run it through bench/compare."""

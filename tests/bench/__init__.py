"""Black-box benchmarks of build/bloomwall and its baselines. bench.mk documents the options of `make bench`."""

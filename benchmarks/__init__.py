"""Speed and memory measurements. Run them all with `scripts/benchmark`."""

"""Scripts whose one graph is run in sight: a model, steps, `backward` and `step`."""

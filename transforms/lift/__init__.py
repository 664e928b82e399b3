"""`--to dygraph`: static models become Layers, and Executor loops become eager loops.

The static migration runs first and its text is what is lifted, so what cannot be lifted is a working program.
docs/to-dygraph.md is the guide.
"""

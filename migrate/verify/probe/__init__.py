"""The code that runs inside each Paddle runtime. It needs only Python 3.8, NumPy and Paddle."""

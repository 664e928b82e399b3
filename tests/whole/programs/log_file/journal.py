import logging

logging.basicConfig(filename="train.log", filemode="w", level=logging.DEBUG, format="%(message)s")

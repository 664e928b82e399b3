import logging


def start():
    root = logging.getLogger()
    root.addHandler(logging.FileHandler("train.log"))
    return len(root.handlers)

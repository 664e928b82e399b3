"""Names that 1.8.5 lacks, from earlier releases. passes/older.py migrates the certain ones."""

from ..analysis.modes import Mode
from ..rule import Rule
from ..signatures import FLUID


def _gone(names: str, advice: str, mode: Mode = Mode.NEUTRAL) -> list[Rule]:
    return [Rule(f"{FLUID}.{name}", todo=advice, mode=mode) for name in names.split()]


RULES = [
    *_gone(
        "dygraph.FC dygraph.nn.FC",
        "it left in 1.7, and learned its input size at the first call. Use paddle.nn.Linear with that size, "
        "after paddle.flatten(x, 1), and call the activation yourself.",
        Mode.DYGRAPH,
    ),
    *_gone(
        "dygraph.save_persistables dygraph.load_persistables",
        "it left in 1.6, and kept a file for each parameter. Use paddle.save and paddle.load.",
        Mode.DYGRAPH,
    ),
    *_gone(
        "layers.open_files layers.open_recordio_file layers.random_data_generator layers.Preprocessor "
        "layers.batch layers.shuffle recordio_writer.convert_reader_to_recordio_file",
        "readers inside the graph left before 1.8. Read the data in Python, through paddle.io.DataLoader.",
    ),
    *_gone(
        "Trainer Inferencer contrib.Trainer contrib.Inferencer contrib.trainer.Trainer "
        "contrib.inferencer.Inferencer",
        "it left before 1.8. Write the loop with paddle.static.Executor, or use paddle.Model.",
    ),
    *_gone("AsyncExecutor", "it left before 1.8. Use train_from_dataset of paddle.static.Executor."),
    *_gone(
        "layers.ParallelDo layers.get_places",
        "it left before 1.8. Start one process for each device with paddle.distributed.launch.",
    ),
    *_gone(
        "InferenceTranspiler", "it left before 1.8. paddle.inference fuses operators when it loads a model."
    ),
    *_gone(
        "layers.tree_conv", "2.6 has no such operator. Gather each node's children, and use paddle.matmul."
    ),
]

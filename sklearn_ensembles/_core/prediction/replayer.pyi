from .engine import Engine

MAX_SPLITS_PER_TREE: int

class Replayer(Engine): ...

"""What the engine measures by sample."""


class SampleSums:
    pass

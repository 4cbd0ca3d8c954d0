"""The settings of fine-tuning."""

from dataclasses import KW_ONLY, dataclass

from biasaudit.errors import InputError, check_choice
from biasaudit.io.decoding import PathLike

PLAIN = "plain"
EQUAL = "equal groups"
DRO = "group DRO"


@dataclass(frozen=True)
class Settings:
    """`TransformersTrainer` describes each."""

    model: str
    _: KW_ONLY
    layers: int | None = None
    method: str = PLAIN
    by: str | None = None
    dro_step: float = 0.01
    epochs: int = 2
    batch_size: int = 8
    learning_rate: float = 1e-4
    precision: str = "fp32"
    language: str = "en"
    cache: PathLike | None = None
    checkpoint_seconds: float = 60
    device: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, [PLAIN, EQUAL, DRO])
        check_choice("precision", self.precision, ["fp32", "bf16"])
        if self.method != PLAIN and not self.by:
            raise InputError(f'The method "{self.method}" needs by, the column of groups.')
        for name in ("layers", "epochs", "batch_size", "learning_rate", "dro_step"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above 0; got {value!r}.")

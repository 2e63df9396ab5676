"""What made a folder's results. A folder holds the results of one setup only."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cupola import __version__
from cupola.methods import model_version
from cupola.settings import Settings


@dataclass(frozen=True)
class Setup:
    settings: Settings
    model_version: str
    software_version: str

    @classmethod
    def current(cls, settings: Settings) -> "Setup":
        """These settings, with the software and the model as they are on this machine now."""
        settings = replace(settings, model=settings.model and Path(settings.model).resolve())
        return cls(settings, model_version(settings.method, settings.model), __version__)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Setup":
        model = fields["settings"]["model"]
        settings = Settings(**fields["settings"] | {"model": model and Path(model)})
        return cls(settings, fields["model_version"], fields["software_version"])

    def to_json(self) -> dict[str, Any]:
        model = self.settings.model
        return asdict(self) | {"settings": asdict(self.settings) | {"model": model and str(model)}}

    def differences(self, other: "Setup") -> str:
        """In words, what this has that `other` has not; empty if they give the same results."""
        mine, theirs = self._decisive(), other._decisive()
        return "; ".join(f"{name} {mine[name]}, not {theirs[name]}" for name in mine if mine[name] != theirs[name])

    def _decisive(self) -> dict[str, Any]:
        options = {f"--{name.replace('_', '-')}": value for name, value in vars(self.settings).items()}
        del options["--model"]
        return options | {"model": self.model_version, "Cupola": self.software_version}

"""The method and model that a folder analyses new photographs with."""

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from cupola import __version__
from cupola.methods import model_version
from cupola.results.database import Database
from cupola.results.places import near_path
from cupola.screening.analyses import Maker
from cupola.settings import MethodName, Settings


@dataclass(frozen=True)
class Setup:
    method: MethodName = Settings.method
    model: Path | None = None
    """Absolute; None for the model that ships."""

    @property
    def settings(self) -> Settings:
        """For the pipeline. Every disc is measured, since the minimum quality is applied later, by the policy."""
        return Settings(method=self.method, model=self.model, min_quality=0)

    @property
    def maker(self) -> Maker:
        """With the software and the model as this process has them. Raises CupolaError if the model is gone."""
        return Maker(self.method, _model_version(self.method, self.model), __version__)

    @classmethod
    def recall(cls, database: Database) -> "Setup":
        method, model, near = database.recall("setup", [Settings.method, None, None])
        moved = near and Path(os.path.normpath(database.folder / near))
        return cls(method, model and (moved if moved and moved.is_dir() else Path(model)))

    def remember(self, database: Database) -> None:
        near = self.model and os.fsdecode(near_path(database.folder, os.fsencode(self.model)))
        database.remember("setup", [self.method, self.model and str(self.model), near])

    def or_shipped(self) -> "Setup":
        """Itself, or else the model that ships if its own is gone."""
        return self if self.model is None or self.model.is_dir() else replace(self, model=None)


@cache
def _model_version(method: MethodName, model: Path | None) -> str:
    """Once for each process, as the model itself is loaded."""
    return model_version(method, model)

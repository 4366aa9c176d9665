"""The pages, files and models that the sections of `interfaces.py` share."""

import os
from collections.abc import Iterable
from pathlib import Path

import datasets
from measuring import thinned

import taxostream
from taxostream import Model, Page, codec


class Bench:
    def __init__(self, folder: Path, given_models: Path | None, most: int) -> None:
        self.folder, self.most, self._given_models = folder, most, given_models

    def pages(self, name: str, part: str = "test") -> list[Page]:
        return thinned(taxostream.read_pages(datasets.path(name, part)), self.most)

    def write(self, name: str, pages: Iterable[Page], copies: int = 1) -> Path:
        lines, path = b"".join(codec.encode(page) + b"\n" for page in pages), self.folder / name
        with path.open("wb") as file:
            file.writelines([lines] * copies)
        os.sync()  # or the system would write it out while a command is timed
        return path

    def model_file(self, name: str) -> Path:
        if self._given_models and (given := self._given_models / f"{name}.model").exists():
            return given
        if not (file := self.folder / f"{name}.model").exists():
            taxostream.train(self.pages(name, "train")).save(file)
        return file

    def model(self, name: str) -> Model:
        model = taxostream.load(self.model_file(name))
        model.warm(explain=True)
        return model

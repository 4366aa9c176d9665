"""Each contestant, set up as a careful user would: pages in, paths of names out.

Peers get every field that taxostream gets. Where a setting makes one quicker without changing its
answers (single precision, weight layout, short label names), it has that setting.
"""

import pickle
import string
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

import taxostream
from taxostream import Page

_SPACES = bytes.maketrans(f"{string.punctuation}\n\0".encode(), b" " * 34)


def text_of(page: Page) -> str:
    if page.html is None:
        return f"{page.title or ''} {page.text or ''} {page.url or ''}"
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(page.html)
    tree.strip_tags(["script", "style"])
    return tree.root.text(separator=" ")


class Train:
    """taxostream with its defaults."""

    learn = staticmethod(lambda pages: taxostream.train(pages))

    def __init__(self, name: str, file: Path) -> None:
        self.file = file

    def warm(self, pages: list[Page]) -> None:
        self.learn(pages[:100])

    def fit(self, pages: list[Page]) -> None:
        self.model = self.learn(pages)

    def save(self) -> None:
        self.model.save(self.file)

    def load(self) -> None:
        self.model = taxostream.load(self.file)

    def predict(self, pages: list[Page]) -> list[list[str]]:
        return [result.path for result in self.model.classify(pages)]


class Adjust(Train):
    learn = staticmethod(lambda pages: taxostream.adjust(pages))


class Peer:
    """Numbers the categories, and keeps its attributes in a pickle beside the library's file."""

    imports: tuple[str, ...]

    def __init__(self, name: str, file: Path) -> None:
        self.file, self.own_file = file, str(file.with_suffix(".own"))
        self.unspaced = name == "chinese"

    def warm(self, pages: list[Page]) -> None:
        for module in self.imports:
            import_module(module)

    def number(self, pages: list[Page]) -> list[int]:
        self.paths = sorted({tuple(page.label) for page in pages})
        numbers = {path: number for number, path in enumerate(self.paths)}
        return [numbers[tuple(page.label)] for page in pages]

    def save(self) -> None:
        with self.file.open("wb") as file:
            pickle.dump({k: v for k, v in vars(self).items() if k != "native"}, file, protocol=5)

    def load(self) -> None:
        with self.file.open("rb") as file:
            vars(self).update(pickle.load(file) | vars(self))


class OnTfidf(Peer):
    """Sublinear TF-IDF of words; for Chinese, of characters and their pairs."""

    def fit(self, pages: list[Page]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        terms = {"analyzer": "char", "ngram_range": (1, 2)} if self.unspaced else {}
        self.tfidf = TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **terms)
        self.fit_matrix(self.tfidf.fit_transform(map(text_of, pages)), self.number(pages))

    def predict(self, pages: list[Page]) -> list[tuple[str, ...]]:
        numbers = self.predict_matrix(self.tfidf.transform(map(text_of, pages)))
        return [self.paths[number] for number in numbers]


def _svm():
    from sklearn.svm import LinearSVC

    return LinearSVC(class_weight="balanced", random_state=0)


def _lay_out(svm) -> None:
    """In any other layout, each prediction copies the weights."""
    svm.coef_ = np.asfortranarray(svm.coef_, np.float32)
    svm.intercept_ = svm.intercept_.astype(np.float32)


class FlatSvm(OnTfidf):
    imports = ("sklearn.feature_extraction.text", "sklearn.svm")
    most_bytes: float

    def fit_matrix(self, matrix, numbers):
        # It ends by holding its dense weights twice, so it would meet the cap only then.
        if (needed := 2 * 8 * matrix.shape[1] * len(self.paths)) > self.most_bytes:
            sys.exit(f"it would need {needed / 1e9:.1f} GB")
        self.svm = _svm().fit(matrix, numbers)

    def save(self) -> None:
        _lay_out(self.svm)
        super().save()

    def predict_matrix(self, matrix):
        return self.svm.predict(matrix).tolist()


class HiClass(OnTfidf):
    """An SVM for each parent. Pages of an inner category get a leaf, or none could be right."""

    imports = (*FlatSvm.imports, "hiclass")

    def fit_matrix(self, matrix, numbers):
        from hiclass import LocalClassifierPerParentNode

        inner = {path[:depth] for path in self.paths for depth in range(len(path))}
        routes = [(*path, "") if path in inner else path for path in self.paths]
        codes: dict[tuple[str, ...], str] = {}
        rows = [
            [codes.setdefault(route[: at + 1], str(len(codes))) for at in range(len(route))]
            for route in routes
        ]
        self.numbers = {row[-1]: number for number, row in enumerate(rows)}
        depth = max(map(len, rows))
        labels = np.array([row + [""] * (depth - len(row)) for row in rows])[numbers]
        self.tree = LocalClassifierPerParentNode(_svm(), verbose=40).fit(matrix, labels)

    def save(self) -> None:
        for _, classifier in self.tree.hierarchy_.nodes(data="classifier"):
            if hasattr(classifier, "coef_"):
                _lay_out(classifier)
        super().save()

    def predict_matrix(self, matrix):
        rows = self.tree.predict(matrix).reshape(matrix.shape[0], -1).tolist()
        return [self.numbers[next(filter(None, reversed(row)))] for row in rows]


def _rows(matrix):
    """Each row of a sparse matrix as (column, value) pairs."""
    columns, values, starts = matrix.indices.tolist(), matrix.data.tolist(), matrix.indptr.tolist()
    for row in range(matrix.shape[0]):
        span = slice(starts[row], starts[row + 1])
        yield zip(columns[span], values[span], strict=True)


class Omikuji(OnTfidf):
    """Its defaults: three trees and a beam of ten."""

    imports = ("sklearn.feature_extraction.text", "omikuji")

    def fit_matrix(self, matrix, numbers):
        import omikuji

        matrix.sort_indices()
        lines = [
            f"{number} {features}\n"
            for number, row in zip(numbers, _rows(matrix), strict=True)
            if (features := " ".join([f"{column}:{value:.6f}" for column, value in row]))
        ]  # It refuses a page without words.
        data = self.file.with_suffix(".txt")
        data.write_text(f"{len(lines)} {matrix.shape[1]} {len(self.paths)}\n{''.join(lines)}")
        self.native = omikuji.Model.train_on_data(str(data), n_threads=1)
        data.unlink()

    def save(self) -> None:
        self.native.save(self.own_file)
        super().save()

    def load(self) -> None:
        import omikuji

        super().load()
        self.native = omikuji.Model.load(self.own_file)
        self.native.init_prediction_thread_pool(1)
        self.native.densify_weights()

    def predict_matrix(self, matrix):
        return [self.native.predict(row, top_k=1)[0][0] for row in _rows(matrix)]


class NapkinXc(OnTfidf):
    """Its probabilistic label tree, with its defaults. It writes its model as it trains."""

    imports = ("sklearn.feature_extraction.text", "napkinxc.models")

    def open(self):
        from napkinxc.models import PLT

        return PLT(self.own_file, threads=1, seed=0)

    def fit_matrix(self, matrix, numbers):
        matrix.sort_indices()
        self.open().fit(matrix, [[number] for number in numbers])

    def load(self) -> None:
        super().load()
        self.native = self.open()
        self.native.load()

    def predict_matrix(self, matrix):
        return [best[0] for best in self.native.predict(matrix, top_k=1)]


class FastText(Peer):
    """Lower-case words without punctuation, or characters and pairs; more epochs if short."""

    imports = ("fasttext",)
    loss = "softmax"

    def words(self, page: Page) -> str:
        words = text_of(page).lower().encode(errors="replace").translate(_SPACES).decode()
        return " ".join(words) if self.unspaced else words

    def fit(self, pages: list[Page]) -> None:
        import fasttext

        numbered = zip(self.number(pages), pages, strict=True)
        lines = [f"__label__{number} {self.words(page)}\n" for number, page in numbered]
        np.random.default_rng(0).shuffle(lines)  # It learns in the file's order.
        data = self.file.with_suffix(".txt")
        data.write_text("".join(lines), encoding="utf-8")
        epochs = 50 if data.stat().st_size < 20e6 else 25
        pairs = {"wordNgrams": 2, "bucket": 200_000} if self.unspaced else {}
        # With fewer than ten threads it leaves part of its weights uninitialised.
        self.native = fasttext.train_supervised(
            str(data), loss=self.loss, epoch=epochs, lr=1.0, thread=12, verbose=0, **pairs
        )
        data.unlink()

    def save(self) -> None:
        self.native.save_model(self.own_file)
        super().save()

    def load(self) -> None:
        import fasttext

        super().load()
        self.native = fasttext.load_model(self.own_file)
        self.labelled = {f"__label__{number}": path for number, path in enumerate(self.paths)}

    def predict(self, pages: list[Page]) -> list[tuple[str, ...]]:
        labels, _ = self.native.predict([*map(self.words, pages)])
        return [self.labelled[best[0]] if best else () for best in labels]


class FastTextTree(FastText):
    loss = "hs"


CONTESTANTS = {
    "taxostream-adjust": Adjust,
    "taxostream-train": Train,
    "flat-SVM": FlatSvm,
    "HiClass": HiClass,
    "Omikuji": Omikuji,
    "napkinXC": NapkinXc,
    "fastText-softmax": FastText,
    "fastText-tree": FastTextTree,
}
ADJUST, TRAIN, *PEERS = CONTESTANTS
ACCURATE, FASTTEXT = PEERS[:4], PEERS[4:]

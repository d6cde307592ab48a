"""Search by meaning, with the `semantic` extra: a small local model, and the vectors that it made of the items."""

import json
import threading
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ctxmode.base.errors import MissingModel
from ctxmode.db.database import Database
from ctxmode.memory.items import Item, Where
from ctxmode.memory.prose import sentences
from ctxmode.memory.store import Store
from ctxmode.text.measure import one_line

FILE_NAME = "vectors.db"
MIGRATIONS = [
    [
        # `vectors` is one row of float16 for each passage. The uid tells a new store's item from an old one's.
        """CREATE TABLE vectors (
            item INTEGER NOT NULL, model TEXT NOT NULL, uid TEXT NOT NULL, vectors BLOB NOT NULL,
            PRIMARY KEY (item, model)
        )"""
    ]
]
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
MAX_TOKENS = 128
BATCH = 16
PASSAGE_CHARS = 400
# The model reads a few thousand words a second, so a long text is found by its start. Words still find all of it.
MAX_PASSAGES, MAX_PASSAGES_OF_ANSWER = 8, 1
# How many new items one search waits for, the newest first.
ITEMS_PER_SEARCH = 1000


def is_installed() -> bool:
    """Return True if the `semantic` extra is installed."""
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


class Meaning:
    """An embedding model, and the vectors that it has made of the items."""

    def __init__(self, model: str, folder: Path) -> None:
        self.db = Database(folder / FILE_NAME, MIGRATIONS)
        self._model = model
        self._turn = threading.Lock()
        self._failure = ""

    def nearest(self, store: Store, where: Where, query: str, limit: int, tick: Callable[[], None]) -> list[Item]:
        """Return the items that are nearest in meaning to the query."""
        import numpy

        wanted = self._embed([query])[0]
        rows = self._caught_up(store, where, tick)
        likeness = {
            id_: float((numpy.frombuffer(blob, "float16").reshape(-1, len(wanted)) @ wanted).max())
            for id_, blob in rows.items()
        }
        return store.find(where._replace(ids=sorted(likeness, key=lambda id_: -likeness[id_])[:limit]))

    def likeness(self, query: str, texts: Sequence[str]) -> list[float]:
        """Return the cosine of each text with the query."""
        vectors = self._embed([query, *texts])
        return [float(value) for value in vectors[1:] @ vectors[0]]

    def keep_only(self, ids: Collection[int]) -> None:
        """Delete the vectors of all other items."""
        with self.db.write() as connection:
            query = "DELETE FROM vectors WHERE item NOT IN (SELECT value FROM json_each(?))"
            connection.execute(query, (json.dumps(list(ids)),))
        self.db.shrink()

    def _caught_up(self, store: Store, where: Where, tick: Callable[[], None]) -> dict[int, bytes]:
        uids = store.uids(where)
        with self.db.read() as connection:
            rows = connection.execute(
                "SELECT item, uid, vectors FROM vectors WHERE model = ?", (self._model,)
            ).fetchall()
        known = {id_: blob for id_, uid, blob in rows if uids.get(id_) == uid}
        waiting = sorted(uids.keys() - known.keys())[-ITEMS_PER_SEARCH:]
        for start in range(0, len(waiting), 4 * BATCH):
            tick()
            items = store.find(Where(ids=waiting[start : start + 4 * BATCH]))
            passages = [_passages(item) for item in items]
            vectors = iter(self._embed([passage for some in passages for passage in some]).astype("float16"))
            for item, some in zip(items, passages, strict=True):
                known[item.id] = b"".join(next(vectors).tobytes() for _ in some)
            with self.db.write() as connection:
                made = [(item.id, self._model, item.uid, known[item.id]) for item in items]
                connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", made)
        return known

    def _embed(self, texts: Sequence[str]) -> Any:
        """Return a unit vector for each text. Texts of like length are batched, to pad less."""
        import numpy

        with self._turn:
            tokenizer, session = self._loaded
            order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
            made: dict[int, Any] = {}
            for batch in (order[start : start + BATCH] for start in range(0, len(order), BATCH)):
                encoded = tokenizer.encode_batch([texts[place] for place in batch])
                fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
                given = {
                    name: numpy.array([getattr(one, key) for one in encoded], "int64") for name, key in fields.items()
                }
                tokens = session.run(None, {part.name: given[part.name] for part in session.get_inputs()})[0]
                summed = (tokens * given["attention_mask"][:, :, None].astype("float32")).sum(1)
                made.update(zip(batch, summed / numpy.linalg.norm(summed, axis=1, keepdims=True), strict=True))
        return numpy.array([made[place] for place in range(len(texts))], "float32")

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        try:
            if not self._failure:
                import onnxruntime
                from tokenizers import Padding, Tokenizer, Truncation

                tokenizer = Tokenizer.from_file(self._file(["tokenizer.json"]))
                tokenizer.truncation, tokenizer.padding = Truncation(MAX_TOKENS), Padding()
                return tokenizer.compile(), onnxruntime.InferenceSession(
                    self._file(WEIGHTS), providers=["CPUExecutionProvider"]
                )
        except Exception as error:  # noqa: BLE001 (three libraries, none with a base class of its own for errors)
            self._failure = one_line(str(error), 200)
        raise MissingModel(
            f"Words only: {self._model} did not load ({self._failure}). Check semantic.model, and restart."
        )

    def _file(self, names: Sequence[str]) -> str:
        """Return the path of one of the model's files: from a folder, else from the hub's cache, else from the hub."""
        folder = Path(self._model).expanduser()
        if folder.is_absolute():
            found = [str(folder / name) for name in names if (folder / name).is_file()]
        else:
            from huggingface_hub import file_exists, hf_hub_download, try_to_load_from_cache

            found = [path for name in names if isinstance(path := try_to_load_from_cache(self._model, name), str)]
            offered = (name for name in names if file_exists(self._model, name))
            if not found and (name := next(offered, "")):
                found = [hf_hub_download(self._model, name)]
        if not found:
            raise MissingModel(f"it has no {' or '.join(names[:2])}")
        return found[0]


def _passages(item: Item) -> list[str]:
    most = MAX_PASSAGES_OF_ANSWER if item.data.get("role") == "assistant" else MAX_PASSAGES
    passages = [""]
    for sentence in sentences(item.text[: PASSAGE_CHARS * most]):
        if passages[-1] and len(passages[-1]) + len(sentence) > PASSAGE_CHARS:
            passages.append("")
        passages[-1] += f"{sentence} "
    return passages[:most]

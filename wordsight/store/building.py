"""The one way to build a table: find it, or else reuse what can be, write the other shards, and seal it."""

from collections.abc import Callable, Iterable

import pyarrow as pa
from pydantic import BaseModel

from wordsight.io.files import concurrently
from wordsight.schemas.errors import WordsightError
from wordsight.schemas.records import Dated
from wordsight.store import reuse, shards, tables
from wordsight.store.reuse import RowKeys, ShardPlan
from wordsight.store.shards import DamagedShard, Shard
from wordsight.store.store import Store, now
from wordsight.store.tables import Seal, Table


class Draft:
    """A table that is being built. A run that was killed, or one that overlaps, may have written some of it."""

    def __init__(self, store: Store, folder: str) -> None:
        self.store, self.folder = store, folder
        self._names: list[str] = []
        store.save(f"{folder}.begun.json", Dated(created=now()))
        self._finished = self._clear_damaged()

    def put(self, parts: Iterable[pa.Table]) -> None:
        """Write the table from here, one shard a part."""
        for part in parts:
            name = shards.name_of(len(self._names))
            self._names.append(name)
            if name not in self._finished:
                shards.write(self.store, f"{self.folder}/{name}", part)

    def plan(self, family: str, rows_of_shards: list[RowKeys]) -> list[ShardPlan]:
        """Carry over the shards that earlier tables have already, and give those that are left to write.

        Tables whose folders start with `family` hold equal rows under equal keys.
        """
        planned = {shards.name_of(index): rows for index, rows in enumerate(rows_of_shards)}
        self._names = list(planned)
        reuse.save_plan(self.store, self.folder, planned)
        earlier = reuse.Earlier(self.store, family, self.folder)
        # A shard that had to be deleted from a sealed table may share its damage with the one that it came from.
        is_repair = self.store.exists(f"{self.folder}.json")

        unchanged, to_write = {}, []
        for name, rows in planned.items():
            path = f"{self.folder}/{name}"
            if name in self._finished:
                continue
            if not is_repair and (same := earlier.shard_with(rows)):
                unchanged[path] = same.path
            else:
                to_write.append(earlier.plan(path, rows))
        concurrently(lambda path: self.store.link(unchanged[path], path), unchanged)
        return to_write

    def written(self) -> list[Shard]:
        """Every shard, once the folder holds those that were planned and nothing else."""
        sizes = tables.parquet_files(self.store, self.folder)
        where = f"{self.store}/{self.folder}"
        if missing := [name for name in self._names if name not in sizes]:
            raise WordsightError(
                f"{where} lacks {len(missing)} of its {len(self._names)} shards, such as {missing[0]}; run again"
            )
        if foreign := sorted(set(sizes) - set(self._names)):
            raise WordsightError(f"{where}/{foreign[0]} is not part of that table; move it elsewhere")
        return [Shard(self.store, f"{self.folder}/{name}", size) for name, size in sizes.items()]

    def seal(self, facts: BaseModel | None) -> Table:
        written = self.written()
        seal = Seal(
            created=now(),
            rows=sum(concurrently(lambda shard: shard.footer().num_rows, written)),
            files={name: shard.size for name, shard in zip(self._names, written, strict=True)},
            facts=facts.model_dump(mode="json") if facts else {},
        )
        self.store.save(f"{self.folder}.json", seal)
        return Table(self.store, self.folder, seal)

    def _clear_damaged(self) -> set[str]:
        """Gives the names of the shards that are whole."""
        sizes = tables.parquet_files(self.store, self.folder)

        def keep_if_whole(name: str) -> str | None:
            try:
                Shard(self.store, f"{self.folder}/{name}", sizes[name]).footer()
            except DamagedShard:
                self.store.remove(f"{self.folder}/{name}")
                return None
            return name

        return set(filter(None, concurrently(keep_if_whole, filter(shards.NAME.fullmatch, sizes))))


def build(store: Store, folder: str, write: Callable[[Draft], BaseModel | None]) -> Table:
    """The table, which `write` is asked to make only if it is not there. It gives the table's facts."""
    if table := tables.find(store, folder):
        return table
    draft = Draft(store, folder)
    return draft.seal(write(draft))


def put(store: Store, folder: str, parts: Iterable[pa.Table], facts: BaseModel | None = None) -> Table:
    """`build` for a table that is at hand."""

    def write(draft: Draft) -> BaseModel | None:
        draft.put(parts)
        return facts

    return build(store, folder, write)

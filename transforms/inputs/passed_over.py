"""The count of files that are not read."""

from dataclasses import dataclass, field
from typing import TypedDict


class Count(TypedDict):
    count: int
    example: str  # the first path, in sorted order


@dataclass
class PassedOver:
    kinds: dict[str, Count] = field(default_factory=dict)

    def add(self, kind: str, path: str, count: int = 1) -> None:
        before = self.kinds.get(kind, Count(count=0, example=path))
        self.kinds[kind] = Count(count=before["count"] + count, example=min(before["example"], path))

    def __add__(self, other: "PassedOver") -> "PassedOver":
        both = PassedOver(dict(self.kinds))
        for kind, counted in other.kinds.items():
            both.add(kind, counted["example"], counted["count"])
        return both

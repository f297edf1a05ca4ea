"""Graphs whose runs stop and leave no row to say why."""

from langgraph.graph import START
from pydantic import BaseModel

from .kit import wired


class Tags(BaseModel):
    tags: list[str] = []


def labelling():
    return wired(
        START, "label", "label", "store", schema=Tags, label=lambda s: {"tags": [*s.tags, None]}, store=lambda _: {}
    )


def labelling_inside():
    return wired(START, "team", schema=Tags, team=labelling().compile())


def pausing():
    return wired(START, "a", "a", "b").compile(interrupt_before=["b"])

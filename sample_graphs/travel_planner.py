"""A travel planner on the functional API. Each turn refines the pydantic plan that `previous` hands back."""

import re

from langgraph.func import entrypoint, task
from pydantic import BaseModel

from sample_graphs.common import Graph, Saver, on_thread

SIGHTS = {"东京": ["浅草寺", "筑地市场", "明治神宫"], "京都": ["伏见稻荷大社", "岚山竹林", "锦市场"]}


class Budget(BaseModel):
    amount: int = 5000
    currency: str = "CNY"


class Trip(BaseModel):
    city: str = "东京"
    days: int = 3
    budget: Budget = Budget()
    sights: list[str] = []
    summary: str = ""


@task
def understand(request: str, trip: Trip) -> Trip:
    days, amount = re.search(r"(\d+)天", request), re.search(r"(\d+)元", request)
    return Trip(
        city=next((city for city in SIGHTS if city in request), trip.city),
        days=int(days[1]) if days else trip.days,
        budget=Budget(amount=int(amount[1])) if amount else trip.budget,
    )


@task
def find_sights(city: str, days: int) -> list[str]:
    return SIGHTS[city][:days]


@task
def price_hotel(amount: int, days: int) -> int:
    return amount // 2 // days


def build(checkpointer: Saver = None) -> Graph:
    @entrypoint(checkpointer=checkpointer)
    def planner(request: str, *, previous: Trip | None = None) -> entrypoint.final[str, Trip]:
        trip = understand(request, previous or Trip()).result()
        sights, nightly = find_sights(trip.city, trip.days), price_hotel(trip.budget.amount, trip.days)
        summary = f"{trip.city}{trip.days}日游，预算{trip.budget.amount}元，酒店每晚不超过{nightly.result()}元。"
        return entrypoint.final(
            value=summary, save=trip.model_copy(update={"sights": sights.result(), "summary": summary})
        )

    return planner


def run(checkpointer: Saver) -> None:
    planner = build(checkpointer)
    for request in ("我想去东京玩2天，预算5000元", "改成3天，预算加到6500元", "还是去京都吧"):
        planner.invoke(request, on_thread("trip-planner"))

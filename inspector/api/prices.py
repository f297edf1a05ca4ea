"""What a model's reply cost: `PriceList().cost(billed_for(reply), time)`, which is an estimate or None."""

from inspector.analysis.prices.price_list import PriceList
from inspector.codec.billing import Billed, billed_for

__all__ = ["Billed", "PriceList", "billed_for"]

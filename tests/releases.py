"""The tests also run on the lowest LangGraph that lgi allows, which cannot write all that lgi reads."""

import pytest
from make_corpus import RELEASE

IS_CURRENT = RELEASE >= (1, 3)
needs_current = pytest.mark.skipif(not IS_CURRENT, reason="needs LangGraph 1.3")


def delta_channel(*args, **options):
    return pytest.importorskip("langgraph.channels.delta").DeltaChannel(*args, **options)

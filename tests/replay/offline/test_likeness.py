"""Which ids and times count as made up."""

import time
import uuid
from datetime import datetime, timedelta

import pytest

from inspector.inprocess.replay.offline.likeness import Likeness

AGO = timedelta(days=9, hours=5, minutes=22, seconds=11)


def is_alike(old, new, stored=(), ago=AGO):
    then = time.time() - ago.total_seconds()
    return Likeness(stored, (then - 1, then + 1), since=time.time()).aligned(old, new) == old


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%S.%f", "%I:%M %p", "%s"])
def test_a_deadline_keeps_pace_with_the_run(spelling):
    ahead = timedelta(days=30, hours=3, minutes=4)
    old, new = (
        f"Due {datetime.fromtimestamp(time.time() + d.total_seconds()):{spelling}}" for d in (ahead - AGO, ahead)
    )
    assert is_alike(old, new)
    assert not is_alike(old, f"Due {datetime.now() + 2 * ahead:{spelling}}")


def test_a_round_hour_is_not_the_present_in_some_zone():
    changed = [f"{hour}:{minute:02}" for hour in range(1, 12) for minute in range(0, 60, 5)]
    # Those within minutes of the local time, or of UTC, cannot be told from it.
    assert sum(is_alike("Open until 12:00", f"Open until {each}", ago=timedelta()) for each in changed) <= 2


def test_a_short_id_is_made_up_unless_it_is_stored_or_a_number():
    assert is_alike("ticket-1a2b3c4d", "ticket-99887766")
    assert not is_alike("ticket-1a2b3c4d", "ticket-5e6f7a8b", [b"5e6f7a8b"])
    assert not is_alike("total 12345678", "total 12345679")
    stored = uuid.uuid4()
    assert not is_alike(str(uuid.uuid4()), str(stored), [stored.hex.encode()])

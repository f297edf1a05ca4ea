"""Times from checkpoint ids and `ts` fields, as seconds since 1970."""

from datetime import UTC, datetime

_UUID_EPOCH_SECONDS = 12_219_292_800  # from 1582-10-15, where UUID time starts, to 1970


def parse_time(text: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(text or "")
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def time_of_id(checkpoint_id: str) -> float | None:
    """When an id was made. Ids are UUIDv6, or ISO timestamps in the oldest releases."""
    if len(checkpoint_id) == 36 and checkpoint_id[13:15] == "-6":
        try:
            ticks = int(checkpoint_id[:8] + checkpoint_id[9:13] + checkpoint_id[15:18], 16)
        except ValueError:
            return None
        return ticks / 10_000_000 - _UUID_EPOCH_SECONDS
    return parse_time(checkpoint_id)


def id_of_time(seconds: float) -> str:
    """The least id that could have been made then."""
    digits = f"{min(max(round((seconds + _UUID_EPOCH_SECONDS) * 10_000_000), 0), 16**15 - 1):015x}"
    return f"{digits[:8]}-{digits[8:12]}-6{digits[12:]}-8000-000000000000"


def iso_time(seconds: float | None) -> str | None:
    try:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        return None


def local_time(iso: str) -> str:
    """For reading: to the second, in this machine's zone, which it names."""
    try:
        return datetime.fromisoformat(iso).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")
    except (ValueError, OverflowError, OSError):  # at the calendar's ends
        return iso

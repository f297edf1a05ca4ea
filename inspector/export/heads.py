"""What resuming a thread reads, so that a copy or a pruned thread can be compared with what it was."""

from xxhash import xxh3_128

from inspector.codec.channels import CONTROL_WRITES
from inspector.history.thread import Thread
from inspector.store.joining import as_texts
from inspector.support.keys import Key


def resumed_from(thread: Thread) -> list[Key]:
    """The head, that of each subgraph with a memory of its own, and those of the subgraphs that are paused in them."""
    heads = [thread.head(), *(thread.head(ns) for ns in thread.trees if ns and ":" not in ns and ns != thread.top)]
    for key in heads:  # grows
        heads += [thread.head(run.ns) for run in thread.runs.get((key.ns, key.checkpoint_id), ()) if ":" in run.ns]
    return heads


def fingerprint(thread: Thread, with_results: bool = True) -> bytes:
    """Of the state and the writes at each of those. It is the same in a copy that is of another kind."""
    digest = xxh3_128()
    for key in resumed_from(thread):
        outline = thread.outline(key)
        seen = {node: as_texts(versions) for node, versions in outline.versions_seen.items()}
        digest.update(repr((key, outline.digests, as_texts(outline.versions), seen, outline.problem)).encode())
        # The reducer may be guessed differently once old snapshots are gone, so compare what it would be given.
        for name in thread.delta_channels(outline):
            digest.update(b"".join(part.digest for part in thread.delta_sources(key, name)))
        # Savers differ in the order that they give a step's writes.
        for write in sorted(thread.writes(key), key=lambda write: (write.task_id, write.index)):
            if with_results or write.channel in CONTROL_WRITES:
                digest.update(repr((write.task_id, write.index, write.channel)).encode() + write.value.digest)
    return digest.digest()


def exact_fingerprint(thread: Thread) -> bytes:
    """With the bytes of the bookkeeping channels and the Sends too, for a comparison within one database."""
    digest = xxh3_128(fingerprint(thread))
    for key in resumed_from(thread):
        channels = sorted((name, value.digest) for name, value in thread.checkpoint(key).body.channels.items())
        digest.update(repr((channels, [send.digest for send in thread.sends(key)])).encode())
    return digest.digest()

"""Takes the screenshots in docs/ from the real app, on the demo.

make screenshots      needs the fonts DejaVu Sans Mono and Noto Sans Mono CJK SC
"""

import asyncio
import tempfile
from pathlib import Path

from inspector.tui.replay_settings import ReplaySettings
from sample_graphs.demo import GRAPHS, record_demo, write_demo
from scripts.svg_to_png import to_png
from tests.tui.driver import opened

DOCS = Path(__file__).parent.parent / "docs"
SHOTS = {
    "calls": ("support-chat", ["k", "k", "]", "]", "]", "4"]),
    "replay": ("research-failed", ["h", "k", "4", "]", "G", "l", "G", "e", *"forums", "enter"]),
    "screenshot": ("support-chat", ["k"]),
    "sizes": ("support-chat", ["S", "j", "j", "enter", "enter"]),
}


async def take(database, name, thread, keys):
    async with opened(
        database,
        thread,
        size=(112, {"replay": 22, "calls": 34}.get(name, 30)),
        settings=ReplaySettings(graphs_by_thread=GRAPHS, folder=str(database.parent)),
    ) as ui:
        ui.app.clear_notifications()
        await ui.press(*keys)
        (DOCS / f"{name}.png").write_bytes(to_png(ui.app.export_screenshot()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        recording, plain = Path(folder, "demo.sqlite"), Path(folder, "agent.sqlite")
        record_demo(str(recording))
        write_demo(str(plain))
        for name, (thread, keys) in SHOTS.items():
            # A recording's replay form would show this machine's paths.
            asyncio.run(take(recording if name == "calls" else plain, name, thread, keys))

"""Takes the screenshots in docs/ from the real app, on the demo.

make screenshots      needs the fonts DejaVu Sans Mono and Noto Sans Mono CJK SC
"""

import asyncio
import tempfile
from pathlib import Path

from inspector.tui.replay_settings import ReplaySettings
from sample_graphs.demo import GRAPHS, write_demo
from scripts.svg_to_png import to_png
from tests.tui.driver import opened

DOCS = Path(__file__).parent.parent / "docs"
SHOTS = {
    "replay": ("research-failed", ["4", "]", "G", "l", "G", "e", *"forums", "enter"]),
    "screenshot": ("support-chat", ["k"]),
    "sizes": ("support-chat", ["S", "j", "j", "enter", "enter"]),
}


async def take(database, name, thread, keys):
    async with opened(
        database,
        thread,
        size=(112, 20 if name == "replay" else 30),
        settings=ReplaySettings(graphs_by_thread=GRAPHS, folder=str(database.parent)),
    ) as ui:
        ui.app.clear_notifications()
        await ui.press(*keys)
        (DOCS / f"{name}.png").write_bytes(to_png(ui.app.export_screenshot()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "agent.sqlite")
        write_demo(str(path))
        for name, (thread, keys) in SHOTS.items():
            asyncio.run(take(path, name, thread, keys))

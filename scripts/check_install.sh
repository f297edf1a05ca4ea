#!/usr/bin/env bash
# Installs lgi outside the checkout, from a wheel and from a git URL (the last commit), and runs the demo with each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$root/.venv/bin/python" -m build --wheel --outdir dist "$root" >/dev/null
"$root/.venv/bin/python" -m venv venv
for source in dist/*.whl "git+file://$root"; do
    venv/bin/pip uninstall -q -y langgraph-inspector 2>/dev/null
    venv/bin/pip install -q -c "$root/constraints.txt" "$source"
    rm -f demo.sqlite run.sqlite
    venv/bin/lgi run --out run.sqlite venv/bin/python -c 'from sample_graphs.pipeline import build; build().invoke({"raw": "1"})'
    venv/bin/lgi threads run.sqlite | grep run-1
    venv/bin/lgi demo --out demo.sqlite
    venv/bin/lgi threads demo.sqlite --status failed | grep research-failed
    venv/bin/python - <<'PYTHON'
from inspector.api.source import open_source
from inspector.tui.app import InspectorApp


async def wait_for_a_diff(pilot):
    for _ in range(400):
        if pilot.app.screen.panes.details.items:
            return pilot.app.exit(return_code=0)
        await pilot.pause(0.05)
    pilot.app.exit(return_code=1)


app = InspectorApp(open_source("demo.sqlite"))
app.run(headless=True, auto_pilot=wait_for_a_diff)
raise SystemExit(app.return_code)
PYTHON
done

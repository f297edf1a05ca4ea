"""Virtual environments that see the test run's packages, and a few files of their own."""

import sysconfig
import venv


def environment_with(folder, files):
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    for name, text in {"shared.pth": sysconfig.get_path("purelib"), **files}.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    return folder

"""Printing where the bytes are."""

from inspector.api.sizes import Measurement
from inspector.cli.output.text import Printer
from inspector.render.size_tables import size_tables, size_title


def print_sizes(measurement: Measurement) -> None:
    printer = Printer()
    printer.print(size_title(measurement), cut=False)
    for part in size_tables(measurement, printer.width):
        if isinstance(part, str):
            printer.paragraph(part)
        else:
            printer.print(part)

"""One instrument list, saved in the ways that people save them."""

import csv
import io
import re
from importlib.resources import files

import openpyxl

TEMPLATES = files("rotorwatch.onboarding") / "lists"
EXAMPLE = list(csv.reader(io.StringIO((TEMPLATES / "example.csv").read_text("utf-8-sig"))))
OTHER_WORDS = {
    "Machine": "Equipment No.", "Casing": "COMPONENT", "Tag": "Instrument Tag", "Sensor": "Transducer type",
    "Location": "Bearing", "Unit": "Eng. units", "Alert": "Alarm setpoint", "Danger": "HH",
    "Speed (rpm)": "rated_speed_rpm", "Rotation": "Direction", "Bearing model": "Brg part no",
}  # fmt: skip


def copies(count):
    """The example's five machines, `count` times over."""
    return [EXAMPLE[0], *([f"{row[0]}/{n}", *row[1:]] for n in range(count) for row in EXAMPLE[1:])]


def as_csv(rows, path, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def european(rows, folder):
    def cell(text):
        return re.sub(r"^(\d)(\d{3})$", r"\1.\2", re.sub(r"(?<=\d)\.(?=\d)", ",", text)).replace(
            "um pp", "µm p-p"
        )

    return as_csv(
        [["sep=;"], *(list(map(cell, row)) for row in rows)], folder / "a.csv", "cp1252", delimiter=";"
    )


def as_a_report(rows, folder):
    """Other headings in another order, a title, each machine named once, page headings and a total."""
    headings = [OTHER_WORDS.get(heading, heading) for heading in rows[0]]
    lines, last = (
        [["Vibration instrument index"], ["Revision", "C"], [], [*headings, "Sensitivity"][::-1]],
        None,
    )
    for row in rows[1:]:
        lines += [[], lines[3]] * (row[0] != last)
        lines.append(["200 mV/mil", *(f" {cell} " for cell in row[:0:-1]), row[0] * (row[0] != last)])
        last = row[0]
    return as_csv([*lines, ["Total", len(rows)]], folder / "a.txt", "utf-16", delimiter="\t")


def as_a_workbook(rows, folder):
    book = openpyxl.Workbook()
    book.active.append(["Instrument list"])
    sheet = book.create_sheet("Points")
    for row in rows:
        sheet.append([float(cell) if re.fullmatch(r"[\d.]+", cell) else cell or None for cell in row])
    sheet.merge_cells("A2:A5")
    book.save(folder / "a.xlsx")
    return folder / "a.xlsx"


SPELLINGS = [european, as_a_report, as_a_workbook]

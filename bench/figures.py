"""Figures, their targets, and the table that shows them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    unit: str
    granary: float
    baseline: float | None = None
    at_most: float | None = None  # a target, in the unit
    times_baseline: float | None = None  # a target, as a multiple of the baseline

    def cells(self) -> list[str]:
        measured = [f"{self.granary:.2f} {self.unit}", "", ""]
        if self.baseline is not None:
            measured[1:] = f"{self.baseline:.2f} {self.unit}", f"{self.granary / self.baseline:.2f}"
        if self.at_most is not None:
            target, is_met = f"{self.at_most:g} {self.unit}", self.granary <= self.at_most
        elif self.times_baseline is not None and self.baseline is not None:
            target, is_met = f"ratio {self.times_baseline:g}", self.granary <= self.times_baseline * self.baseline
        else:
            return [self.name, *measured, "", ""]
        return [self.name, *measured, target, "met" if is_met else "MISSED"]


def markdown_table(figures: list[Figure]) -> str:
    rows = [["", "Granary", "baseline", "ratio", "at most", ""], *(figure.cells() for figure in figures)]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)

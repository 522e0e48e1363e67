"""What a page holds, and how it becomes HTML."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from mergetree.plot.colours import cluster_color
from mergetree.report.figures import Drawing, pictures
from mergetree.report.methods import paragraph


@dataclass(frozen=True)
class Listing:
    """A table. Its first rows may be choices: of the cluster, or the outlier, with their number."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    choices: Sequence[int] = ()
    kind: Literal["choice", "outlier"] = "choice"


@dataclass(frozen=True)
class Section:
    """A heading, and whichever of the rest it has, in this order."""

    title: str
    paragraphs: Sequence[str] = ()
    listing: Listing | None = None
    legend: Sequence[str] = ()
    drawings: Sequence[Drawing] = ()
    notes: Sequence[str] = ()
    command: str = ""
    level: int | None = None
    """If given, it shows only while that level is chosen."""
    is_folded: bool = False


@dataclass(frozen=True)
class Headline:
    """A verdict, whose first line is set large, and the numbers and names of a few clusters."""

    lines: Sequence[str]
    clusters: Sequence[tuple[int, str]] = ()
    level: int | None = None


def methods_section(sentences: list[str], command: str) -> Section:
    """End a report with its methods and its command."""
    return Section("Methods", [paragraph(sentences), "This repeats the run:"], command=command)


@dataclass(frozen=True)
class Page:
    """The verdict comes first. A page with levels has one for each."""

    title: str
    headlines: Sequence[Headline]
    sections: Sequence[Section] = field(default_factory=list)
    explorer: dict[str, Any] | None = None

    @property
    def drawings(self) -> list[Drawing]:
        """The figures of all sections."""
        return [drawing for section in self.sections for drawing in section.drawings]

    def html(self) -> str:
        """Render the page. All text is escaped."""
        templates = Environment(
            loader=PackageLoader("mergetree.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template("page.html").render(
            page=self, color=cluster_color, pictures=pictures
        )

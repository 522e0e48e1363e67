"""What a page holds, and how it becomes HTML."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jinja2 import Environment, PackageLoader, StrictUndefined

from mergetree.plot.style import cluster_color
from mergetree.report.figures import Picture


@dataclass(frozen=True)
class Listing:
    """A table. Each of its first rows may stand for the cluster with a label."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: Sequence[int] = ()


@dataclass(frozen=True)
class Section:
    """A heading, and whichever of the rest it has, in this order."""

    title: str
    paragraphs: Sequence[str] = ()
    listing: Listing | None = None
    legend: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    notes: Sequence[str] = ()
    command: str = ""


@dataclass(frozen=True)
class Page:
    """The verdict comes first, with its first line as the headline."""

    title: str
    verdict: Sequence[str]
    sections: Sequence[Section] = field(default_factory=list)

    def html(self) -> str:
        """Render the page. All text is escaped."""
        templates = Environment(
            loader=PackageLoader("mergetree.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template("page.html").render(page=self, color=cluster_color)

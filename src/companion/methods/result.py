"""The form that the results of all four methods share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Result(ABC):
    """A method's answer: in words as its repr, as a table, and as a picture."""

    @abstractmethod
    def __repr__(self) -> str:
        """The conclusion in words, with what it assumes."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The result as a table, under the data's own labels."""

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the result on `ax`, or on new axes, and return them."""


def axes(ax: "Axes | None") -> "Axes":
    """`ax` itself, or the axes of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]

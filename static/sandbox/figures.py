"""A matplotlib backend whose `show` saves each figure under figures/, which is what shows it in the chat."""

import itertools
import os

from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg

FOLDER = "/workspace/figures"


class FigureCanvas(FigureCanvasAgg):
    is_shown = False

    def print_figure(self, target, *args, **kwargs):
        self.is_shown |= str(target).endswith((".png", ".svg", ".jpg")) and os.path.abspath(target).startswith("/workspace/")
        return super().print_figure(target, *args, **kwargs)


def show(*_, **__):
    for figure in map(pyplot.figure, pyplot.get_fignums()):
        if not figure.canvas.is_shown:
            os.makedirs(FOLDER, exist_ok=True)
            names = (f"{FOLDER}/figure-{number}.png" for number in itertools.count(1))
            figure.savefig(next(name for name in names if not os.path.exists(name)), dpi=144, bbox_inches="tight")
    pyplot.close("all")

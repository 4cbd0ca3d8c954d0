"""How results print, in a terminal and in a notebook."""

from html import escape

import pandas as pd

PRINTED_ROWS = 40


class Printable:
    """Prints the sections that a result lists in ``_sections``."""

    def _sections(self) -> dict[str, pd.DataFrame | str]:
        raise NotImplementedError

    def _shown(self) -> dict[str, pd.DataFrame | str]:
        return {
            title: part if isinstance(part, str) else part.loc[:, (part != "").any()]
            for title, part in self._sections().items()
            if len(part)
        }

    def __repr__(self) -> str:
        blocks = [type(self).__name__]
        for title, part in self._shown().items():
            if not isinstance(part, str):
                part = part.to_string(
                    index=False, max_rows=PRINTED_ROWS, float_format="{:.4g}".format
                )
            blocks.append(f"{title}:\n{part}")
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        blocks = [f"<h4>{type(self).__name__}</h4>"]
        for title, part in self._shown().items():
            body = (
                f'<p style="white-space: pre-line">{escape(part)}</p>'
                if isinstance(part, str)
                else part.to_html(index=False, max_rows=PRINTED_ROWS, float_format="{:.4g}".format)
            )
            blocks.append(f"<b>{escape(title)}</b>{body}")
        return "".join(blocks)

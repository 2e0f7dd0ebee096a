"""Sphinx settings for `make book`. The notebooks are shown as stored, not run."""

import shutil
from pathlib import Path

project = html_title = "companion"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_enable_extensions = ["dollarmath", "amsmath"]
myst_dmath_double_inline = True  # as in Jupyter, $$ needs no blank line before it
myst_heading_anchors = 3
nb_execution_mode = "off"
autodoc_default_options = {"members": True}
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]  # allows "low, high : float"
default_role = "code"
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]
templates_path = ["templates"]
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
html_copy_source = html_use_index = html_domain_indices = add_module_names = False
html_show_search_summary = False  # a browser cannot fetch summaries from a local folder
toc_object_entries_show_parents = "hide"
suppress_warnings = ["ref.python"]  # several results have fields of the same name

# With Debian's libjs-mathjax installed, the site carries its own copy and reads offline.
# Otherwise the reader's browser loads MathJax from Sphinx's default address.
_MATHJAX = Path("/usr/share/javascript/mathjax")
if _MATHJAX.is_dir():
    mathjax_path = "mathjax/MathJax.js?config=TeX-AMS_SVG-full"
    mathjax2_config = {"tex2jax": {"processClass": "math"}, "messageStyle": "none"}
    myst_update_mathjax = False


def _plain_bars(app, what, name, member, options, lines):
    """Docstrings write |x| for a size, which reStructuredText would read as a substitution."""
    lines[:] = [line if ">>>" in line else line.replace("|", r"\|") for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", _plain_bars)
    if _MATHJAX.is_dir():
        unused = shutil.ignore_patterns("unpacked", "test", "localization", "HTML-CSS", "STIX-Web")
        copy = Path(app.outdir, "_static/mathjax")
        shutil.copytree(_MATHJAX, copy, ignore=unused, dirs_exist_ok=True)

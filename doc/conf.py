"""Sphinx settings. `make doc` builds the site in build/doc."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

from docutils import nodes
from docutils.transforms import Transform

import sklearn_ensembles

project = "sklearn_ensembles"
release = sklearn_ensembles.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
default_role = "literal"
myst_heading_anchors = 3
smartquotes = False  # default="auto" is code
toc_object_entries_show_parents = "hide"

copybutton_exclude = ".gp, .go"  # the prompts and the output
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_copyright = False
html_show_sourcelink = False
html_sidebars = {page: [] for page in ("index", "benchmarks", "architecture")}
html_theme_options = {"secondary_sidebar_items": {"**": ["page-toc"], "parameters": []}}
html_static_path = ["_static"]
html_css_files = ["layout.css"]


def write_api_index(app, config):
    """List the `__all__` of every public module, for autosummary to give each name a page."""
    found = pkgutil.iter_modules(sklearn_ensembles.__path__)
    names = [project, *(f"{project}.{part.name}" for part in found if part.name[0] != "_")]
    lines = ["API", "==="]
    for name in names:
        lines += ["", name, "-" * len(name), "", f".. automodule:: {name}", ""]
        lines += [".. autosummary::", "   :toctree:", "   :nosignatures:", ""]
        lines += [f"   {public}" for public in importlib.import_module(name).__all__]
    index = Path(app.srcdir, "api", "index.rst")
    index.parent.mkdir(exist_ok=True)
    index.write_text("\n".join(lines) + "\n")


def shorten_inherited(app, what, name, member, options, lines):
    """Keep only the summary of scikit-learn's docstrings, whose links are to its own site."""
    if (getattr(member, "__module__", None) or "").startswith("sklearn."):
        summary = (inspect.getdoc(member) or "").partition("\n")[0]
        summary = re.sub(r":\w+:`(.*?)( <.*?>)?`", r"\1", summary)
        lines[:] = [f"{summary} Inherited from scikit-learn.", ""]


class FittedAttributes(Transform):
    """Shows a bare `classes_` as code, where reStructuredText would take it for a link."""

    default_priority = 200

    def apply(self):
        for node in list(self.document.findall(nodes.reference)):
            if re.fullmatch(r"[\w.]+_", node.rawsource):
                node.replace_self(nodes.literal(text=node.rawsource))


def setup(app):
    app.add_transform(FittedAttributes)
    app.connect("config-inited", write_api_index)
    app.connect("autodoc-process-docstring", shorten_inherited, priority=400)

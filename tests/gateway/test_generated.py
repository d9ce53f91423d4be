import subprocess
import sys
from datetime import datetime
from pathlib import Path
from types import ModuleType
from typing import Annotated, Literal

import pytest
from pydantic import Field, create_model

from council_gateway.client import AsyncClient, Client
from council_node.app import catalog
from council_node.base.model import Model
from council_node.core.arguments import Unlisted, Write
from council_node.core.caller import Access
from council_node.core.operation import tool
from council_node.core.transaction import Writing
from scripts.generators import client, tools_page

ROOT = Path(__file__).parents[2]


def test_generated_files_are_current():
    check = subprocess.run(
        [sys.executable, ROOT / "scripts/generate.py", "--check"], capture_output=True, text=True
    )
    assert check.returncode == 0, check.stderr


@pytest.mark.parametrize("name", catalog().tools)
def test_tool_is_documented_and_in_both_clients(name):
    assert f"### `{name}`" in (ROOT / "docs/tools.md").read_text()
    assert getattr(Client, name).__doc__
    assert getattr(AsyncClient, name).__doc__


class Branch(Model):
    from_: str = Field("root", alias="from")
    children: list["Branch"] = []
    seen: dict[str, list[datetime | None]] = {}
    span: tuple[int, int] = (0, 1)


class Tree(Model):
    trunk: Branch = Branch()
    kind: Literal["oak", "elm"]


class Plant(Write):
    from_: str = Field(alias="from")
    """Holds "quotes", a | and a \\."""
    secret: Annotated[bool, Unlisted] = False


@tool(Access.WRITE, "hub", examples=[{"from": "seed"}])
def plant(tx: Writing, args: Plant) -> Tree:
    """Plant a "tree" """


def test_awkward_results_become_working_models(monkeypatch):
    models = ModuleType("generated_models")
    monkeypatch.setitem(sys.modules, models.__name__, models)
    exec(client.models_module([plant]), vars(models))
    sent = Tree(kind="oak", trunk=Branch(children=[Branch(seen={"a": [datetime(2026, 3, 1), None]})]))
    assert models.Tree.model_validate_json(
        sent.model_dump_json(by_alias=True)
    ).model_dump() == sent.model_dump(by_alias=True)
    assert models.Tree(kind="elm").trunk.span == (0, 1)


def test_keywords_are_renamed_and_unlisted_parameters_left_out(monkeypatch):
    source, page = client.tools_module([plant]), tools_page.render([plant])
    assert "def plant(self, from_: str, *, request_id: str | None = None)" in source
    assert r'| `from` | text | **required** | Holds "quotes", a \| and' in page
    assert "secret" not in source + page

    generated, sent = {}, []
    monkeypatch.setattr("council_gateway.client.models.Tree", Tree, raising=False)
    exec(source, generated)
    with generated["Client"]("http://127.0.0.1:1") as made:
        made.call = lambda *call: sent.append(call) or {"kind": "oak"}
        assert made.plant("seed").kind == "oak"
    assert sent == [("plant", {"from": "seed", "request_id": None})]


def test_two_results_of_one_name_are_refused():
    Forest = create_model("Forest", __base__=Model, ours=Tree, theirs=create_model("Tree", __base__=Model))

    @tool(Access.WRITE, "hub", examples=[])
    def survey(tx: Writing, args: Plant) -> Forest: ...

    with pytest.raises(TypeError, match="Two results are named Tree"):
        client.models_module([survey])

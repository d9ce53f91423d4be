from tests.support.nodes import unique
from tests.support.paging import pages


def found(node, **arguments):
    return [skill["name"] for skill in node.call("query_skills_registry", **arguments)["skills"]]


def test_a_skill_is_registered_replaced_and_removed_from_any_node(cluster):
    alder, birch, cedar = cluster
    name = unique("skill")
    alder.call("register_skill", name=f" {name} ", description="First", content="Step 1", tags=["ops"])
    assert "> Step 1" in birch.say("query_skills_registry", name=name).text

    assert birch.call("register_skill", name=name, content="Step 2")["outcome"] == "replaced"
    [skill] = cedar.call("query_skills_registry", name=name)["skills"]
    assert (skill["description"], skill["content"], skill["tags"]) == ("", "Step 2", [])

    cedar.call("register_skill", name=name, remove=True)
    assert alder.refusal("query_skills_registry", name=name).status == 404
    assert alder.refusal("register_skill", name=name, remove=True).status == 404


def test_the_catalogue_filters_and_leaves_out_content(node):
    tag, project = unique("Tag"), unique("project")
    node.call("register_skill", name=f"b-{tag}", tags=[tag], project=project, content="100% Straße")
    node.call("register_skill", name=f"a-{tag}", tags=[tag])
    node.call("register_skill", name=f"c-{tag}", tags=[tag], project="elsewhere")

    assert found(node, tag=tag.upper(), project=project) == [f"a-{tag}", f"b-{tag}"]
    assert found(node, tag=tag[:-1]) == []
    assert found(node, tag=tag, query="% STRASSE") == [f"b-{tag}"]
    assert "Straße" not in node.say("query_skills_registry", tag=tag).text


def test_the_longest_skill_can_be_read_whole(node, peer):
    name = unique("skill")
    node.call("register_skill", name=name, content="§§§§\n" * 11_000)
    assert sum(page.text.count("§") for page in pages(peer, "query_skills_registry", name=name)) == 44_000

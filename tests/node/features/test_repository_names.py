import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_node.base.repositories import repository_name


@pytest.mark.parametrize(
    "remote",
    [
        "git@github.com:acme/api.git",
        "git@GitHub.com:/Acme/API",
        "github.com:acme/api",
        "github.com/acme/api/",
        "ssh://git@github.com:22/acme/api.git",
        "ssh://git@ssh.github.com:443/acme/api.git",
        "git+ssh://git@github.com/acme/api",
        "git://github.com/acme/api.git",
        " HTTPS://github.com:443/acme/api.git/\n",
        "https://me:s3cret@github.com/acme/api",
        "https://me@work.org:s3/c#r@t@github.com/acme/api",
        "me:s3cret@github.com/acme/api",
        "https://github.com/acme/api.git?private_token=s3cret#main",
    ],
)
def test_every_address_of_a_repository_gives_one_name(remote):
    assert repository_name(remote) == "github.com/acme/api"


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("git@host:1234/api.git", "host/1234/api"),
        ("ssh://git@[::1]:2222/api.git", "[::1]/api"),
        ("file:///srv/Git/api.git", "/srv/Git/api"),
        ("/srv/Git/api/.git", "/srv/Git/api"),
        ("C:\\code\\api", "C:/code/api"),
        ("Shop-API", "shop-api"),
        ("https://host/My%20Team/api", "host/my team/api"),
        ("host/my team/api", "host/my team/api"),
    ],
)
def test_other_names(remote, name):
    assert repository_name(remote) == name


@pytest.mark.parametrize("remote", ["", "https://me:s3cret@", "https://me:s3cret@host/a\0b", "s3cret/" * 100])
def test_a_refusal_does_not_repeat_the_address(remote):
    with pytest.raises(ValueError, match="remote") as refused:
        repository_name(remote)
    assert "s3cret" not in str(refused.value)


@given(
    st.lists(
        st.sampled_from(["https://", "git@", "Host", ":", "22", "/", ".git", "%40", "%25", "?", " ", "."])
    )
)
def test_a_name_is_its_own_name(parts):
    """A call is parsed again at each node that it passes."""
    try:
        name = repository_name("".join(parts))
    except ValueError:
        return
    assert repository_name(name) == name

"""Three processes with the environment and arguments of deploy/k8s, behind a round-robin nginx."""

import secrets
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import yaml

from tests.support.disks import wait_for_outboxes
from tests.support.nodes import COUNCIL, start, wait_for_mesh
from tests.support.ports import Port
from tests.support.requirements import ROOT, require
from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

POSTS_AT_MOST = 3000
TEMPORARY = "".join(
    f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
)


def manifests():
    base = ROOT / "deploy" / "k8s" / "base"
    files = yaml.safe_load((base / "kustomization.yaml").read_text())["resources"]
    documents = [it for file in files for it in yaml.safe_load_all((base / file).read_text())]
    [stateful_set] = [it for it in documents if it["kind"] == "StatefulSet"]
    [headless] = [it for it in documents if it["spec"].get("clusterIP") == "None"]
    return stateful_set, headless["metadata"]["name"]


def environment(container, fields, secret):
    def value(variable):
        match variable:
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                return fields[path]
            case {"valueFrom": {"secretKeyRef": {"name": "council", "key": key} as source}}:
                return secret.get(key) if source.get("optional") else secret[key]
        return variable["value"]

    values = {variable["name"]: value(variable) for variable in container["env"]}
    return {name: it for name, it in values.items() if it is not None}


def pod(lan, nodes, name, container, secret):
    """Only the volume differs from a pod's: it is a folder of the test's."""
    node = nodes.new(name)
    node.host = lan.host()
    given = environment(container, {"metadata.name": name, "status.podIP": node.host.addresses[0]}, secret)
    assert given["COUNCIL_DATA_DIR"] in [mount["mountPath"] for mount in container["volumeMounts"]]
    node.env = {key: value for key, value in node.env.items() if not key.startswith("COUNCIL_")}
    node.env |= given | {"COUNCIL_DATA_DIR": str(node.data_dir), "HF_HUB_OFFLINE": "1"}
    node.command, node.arguments = [*node.host.enter, *COUNCIL], container["args"]
    node.http.headers["Authorization"] = f"Bearer {secret['operator-key']}"
    return node


def start_proxy(lan, pods, http_port, service_port, folder):
    """`service_port` goes to the pods in turn, and each pod's own address in the test to that pod."""
    addresses = {it.http_port.number: f"{it.host.addresses[0]}:{http_port}" for it in pods}
    upstream = "".join(f"server {address} max_fails=0;" for address in addresses.values())
    servers = "".join(
        f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://{target}; }} }}"
        for port, target in (addresses | {service_port.number: "council"}).items()
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; user root; pid nginx.pid; events {{}} http {{ access_log off; {TEMPORARY}"
        f"add_header X-Pod $upstream_addr; upstream council {{ {upstream} }} {servers} }}"
    )
    host = lan.host()
    nginx = shutil.which("nginx") or require("/usr/sbin/nginx")
    host.spawn(nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log")
    for port in *addresses, service_port.number:
        host.expose(port)


class Writer:
    """Posts to one room through the proxy. After a failure it repeats the post, as the errors advise."""

    def __init__(self, service, room):
        self.service, self.room = service, room
        self.acknowledged, self.pods = {}, set()

    def run(self, done):
        while not done.wait(0.1) and len(self.acknowledged) < POSTS_AT_MOST:
            text = f"post-{len(self.acknowledged)}"
            wait_until(lambda text=text: self._post(text), text, timeout=60, ignoring=httpx.TransportError)

    def _post(self, text):
        post = {"room_id": self.room.id, "message": text, "request_id": text}
        response = self.service.post("/api/v1/post_to_room", json=post)
        assert response.status_code in (200, 502, 503, 504), response.text
        if response.is_success:
            self.acknowledged[text] = response.json()["message_id"]
            self.pods.add(response.headers["X-Pod"].rpartition(" ")[2])
        return response.is_success


def stored(node, room):
    messages, page = [], None
    while True:
        answer = node.call("read_transcript", room_id=room.id, page=page)
        messages += [(message["content"], message["id"]) for message in answer["transcripts"][0]["messages"]]
        if not (page := answer["next_page"]):
            return messages


@pytest.mark.timeout(300)
def test_a_rolling_restart_under_load_loses_no_acknowledged_post(lan, nodes, tmp_path):
    stateful_set, seed_name = manifests()
    [container] = stateful_set["spec"]["template"]["spec"]["containers"]
    [http_port] = [port["containerPort"] for port in container["ports"] if port["name"] == "http"]
    secret = {"cookie": nodes.cookie, "operator-key": secrets.token_hex(32)}
    names = [f"council-{number}" for number in range(stateful_set["spec"]["replicas"])]
    pods = [pod(lan, nodes, name, container, secret) for name in names]
    lan.set_names(**{seed_name: [it.host.addresses[0] for it in pods]})
    port = Port()
    start_proxy(lan, pods, http_port, port, tmp_path)
    start(*pods)
    wait_for_mesh(*pods)

    service = httpx.Client(
        base_url=f"http://{port.address}", headers=pods[0].http.headers, timeout=60, trust_env=False
    )
    writers, done = [Writer(service, Room(owner)) for owner in pods], threading.Event()

    def wait_for_more_posts():
        goals = [(writer, len(writer.acknowledged) + 10) for writer in writers]
        wait_until(lambda: any(it.done() for it in load) or all(len(w.acknowledged) >= n for w, n in goals))

    with service, ThreadPoolExecutor(len(writers)) as pool:
        load = [pool.submit(writer.run, done) for writer in writers]
        try:
            wait_for_more_posts()
            for node in reversed(pods):
                assert node.stop() == 0
                node.start()
                wait_for_mesh(*pods)
                wait_for_more_posts()
        finally:
            done.set()
        for job in load:
            job.result()
    port.release()
    # While a room's owner was away, the other pods acknowledged its posts as queued.
    wait_for_outboxes([node.data_dir for node in pods])

    assert len(set().union(*(writer.pods for writer in writers))) == 3
    for node in pods:
        assert {room["id"] for room in node.call("list_rooms")["rooms"]} >= {it.room.id for it in writers}
        for writer in writers:
            assert len(writer.acknowledged) >= 40
            assert Counter(stored(node, writer.room)) == Counter(writer.acknowledged.items())
    print(f"{sum(len(it.acknowledged) for it in writers)} posts were acknowledged, and each is stored once.")

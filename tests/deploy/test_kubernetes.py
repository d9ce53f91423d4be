"""The manifests, judged by a real API server in a network namespace that reaches nothing."""

import secrets
import shutil
import subprocess

import pytest
import yaml

from tests.support.namespaces import Isolated
from tests.support.nodes import Nodes
from tests.support.requirements import ROOT, require, require_tool
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(300)]

MANIFESTS = ROOT / "deploy/k8s"


def tool(name):
    return require_tool(f"deploy/bin/{name}", "test-deploy")


def render(folder):
    built = subprocess.run([tool("kustomize"), "build", folder], capture_output=True, text=True, timeout=60)
    assert (built.returncode, built.stderr) == (0, "")
    return {(it["kind"], it["metadata"]["name"]): it for it in yaml.safe_load_all(built.stdout)}


@pytest.fixture
def plain():
    return render(MANIFESTS)


@pytest.fixture
def with_options(tmp_path):
    """With the optional parts switched on, as docs/deploy.md says to."""
    copy = shutil.copytree(MANIFESTS, tmp_path / "k8s")
    settings = copy / "kustomization.yaml"
    settings.write_text(settings.read_text().replace("# - ", "- "))
    return render(copy)


class ApiServer:
    def __init__(self, namespace, folder):
        self._namespace = namespace
        self._env = {"HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}
        self._token = secrets.token_hex(16)
        self._folder = folder
        (folder / "kubeconfig").touch()
        (folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        subprocess.run([require("openssl"), "genrsa", "-out", folder / "accounts.key", "2048"], check=True)
        self._spawn(
            "etcd",
            f"--data-dir={folder}/etcd",
            "--listen-client-urls=http://127.0.0.1:2379",
            "--advertise-client-urls=http://127.0.0.1:2379",
        )
        self._spawn(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--cert-dir={folder}/certs",
            f"--token-auth-file={folder}/tokens.csv",
            f"--service-account-key-file={folder}/accounts.key",
            f"--service-account-signing-key-file={folder}/accounts.key",
            "--service-account-issuer=https://localhost",
        )
        wait_until(
            lambda: self.kubectl("get", "--raw=/readyz").returncode == 0, "the API server", timeout=120
        )

    def _spawn(self, name, *argv):
        with (self._folder / f"{name}.log").open("wb") as log:
            self._namespace.spawn(tool(name), *argv, env=self._env, stdout=log, stderr=log)

    def kubectl(self, *argv, input=""):
        command = [*self._namespace.enter, tool("kubectl"), "--server=https://127.0.0.1:6443"]
        command += [f"--certificate-authority={self._folder}/certs/apiserver.crt", f"--token={self._token}"]
        return subprocess.run(
            [*command, *argv], env=self._env, input=input, capture_output=True, text=True, timeout=60
        )

    def apply(self, *objects):
        return self.kubectl(
            "apply", "--warnings-as-errors", "--filename=-", input=yaml.safe_dump_all(objects)
        )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    with Nodes(folder) as nodes:
        namespace = Isolated(nodes.process_group)
        try:
            yield ApiServer(namespace, folder)
        finally:
            namespace.close()


def test_the_manifests_are_accepted_with_no_warning(server):
    done = server.kubectl("apply", "--warnings-as-errors", f"--kustomize={MANIFESTS}")
    assert (done.returncode, done.stderr) == (0, "")
    assert "statefulset.apps/council" in done.stdout


def test_the_route_and_the_ingress_are_accepted_with_no_warning(server, with_options):
    schemas = require_tool("gateway-api/crds", "test-deploy")
    assert server.kubectl("create", f"--filename={schemas.resolve()}").returncode == 0
    wait_until(lambda: server.kubectl("get", "httproutes").returncode == 0, "the Gateway API")
    del with_options["ServiceMonitor", "council"]  # Its schema comes with the Prometheus Operator.

    done = server.apply(*with_options.values())

    assert (done.returncode, done.stderr) == (0, "")
    assert "httproute.gateway.networking.k8s.io/council" in done.stdout
    assert "ingress.networking.k8s.io/council" in done.stdout
    route = with_options["HTTPRoute", "council"]
    route["spec"]["rules"][0]["timeouts"]["request"] = "never"
    assert "timeouts.request" in server.apply(route).stderr


def test_the_route_sends_browsers_to_one_pod_and_cuts_no_wait_short(with_options):
    route = with_options["HTTPRoute", "council"]["spec"]
    [container] = with_options["StatefulSet", "council"]["spec"]["template"]["spec"]["containers"]
    assert {"name": "COUNCIL_PUBLIC_URL", "value": f"https://{route['hostnames'][0]}"} in container["env"]
    pods = {}
    for rule in route["rules"]:
        [backend] = rule["backendRefs"]
        service = with_options["Service", backend["name"]]["spec"]
        assert (backend["port"], rule["timeouts"]) == (service["ports"][0]["port"], {"request": "0s"})
        for match in rule["matches"]:
            pod = service["selector"].get("statefulset.kubernetes.io/pod-name", "any")
            pods[match["path"]["value"], "headers" in match] = pod
    assert pods == {
        ("/mcp", False): "any",
        ("/api", False): "any",
        ("/api", True): "council-0",
        ("/", False): "council-0",
    }


def test_a_laxer_pod_would_be_caught(server, plain):
    plain["StatefulSet", "council"]["spec"]["template"]["spec"]["securityContext"].pop("seccompProfile")
    done = server.apply(*plain.values())
    assert done.returncode != 0
    assert 'would violate PodSecurity "restricted' in done.stderr


def test_the_parts_name_each_other(with_options):
    """The API server checks none of this."""
    nodes = with_options["StatefulSet", "council"]["spec"]
    labels = nodes["template"]["metadata"]["labels"]
    [container] = nodes["template"]["spec"]["containers"]
    env = {it["name"]: it.get("value") for it in container["env"]}
    ports = {it["name"]: it["containerPort"] for it in container["ports"]}
    assert (env["COUNCIL_HTTP_ADDR"], env["COUNCIL_MESH_ADDR"]) == (f":{ports['http']}", f":{ports['mesh']}")

    seeds = with_options["Service", env["COUNCIL_SEEDS"]]["spec"]
    assert env["COUNCIL_SEEDS"] == nodes["serviceName"]
    assert (seeds["clusterIP"], seeds["publishNotReadyAddresses"]) == ("None", True)
    clients = with_options["Service", "council"]
    policy = with_options["NetworkPolicy", "council"]["spec"]
    assert seeds["selector"] == clients["spec"]["selector"] == policy["podSelector"]["matchLabels"] == labels
    assert with_options["PodDisruptionBudget", "council"]["spec"]["selector"]["matchLabels"] == labels
    assert {rule["ports"][0]["port"]: rule.get("from") for rule in policy["ingress"]} == {
        ports["http"]: None,
        ports["mesh"]: [{"podSelector": {"matchLabels": labels}}],
    }

    [rule] = with_options["Ingress", "council"]["spec"]["rules"]
    assert env["COUNCIL_PUBLIC_URL"] == f"https://{rule['host']}"
    monitor = with_options["ServiceMonitor", "council"]["spec"]
    assert monitor["selector"]["matchLabels"] == clients["metadata"]["labels"]
    assert monitor["endpoints"][0]["port"] == clients["spec"]["ports"][0]["name"]


def test_no_secret_has_a_default(with_options):
    assert "Secret" not in {kind for kind, _ in with_options}
    [container] = with_options["StatefulSet", "council"]["spec"]["template"]["spec"]["containers"]
    sources = {it["name"]: it.get("valueFrom") for it in container["env"]}
    assert sources["COUNCIL_COOKIE"] == {"secretKeyRef": {"name": "council", "key": "cookie"}}
    previous = {"name": "council", "key": "previous-cookie", "optional": True}
    assert sources["COUNCIL_PREVIOUS_COOKIE"] == {"secretKeyRef": previous}
    assert sources["COUNCIL_OPERATOR_KEY"] == {"secretKeyRef": {"name": "council", "key": "operator-key"}}

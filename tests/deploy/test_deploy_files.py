"""The deploy files pass their validators, and their commands and variables work as plain processes."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest
import yaml

from pixsieve.metrics import render_metrics
from pixsieve.settings import Settings
from tests.support.broker import PASSWORD, Broker
from tests.support.cluster import Cluster
from tests.support.pictures import photo, saved
from tests.support.postgres import Postgres
from tests.support.programs import ROOT, free_port, program, wait_until

DEPLOY = ROOT / "deploy"
BIN = Path(sys.executable).parent
PASSWORDS = {"POSTGRES_PASSWORD": "store-secret", "REDIS_PASSWORD": PASSWORD}


class Service(NamedTuple):
    args: list
    port: int
    probes: list


def compose_config(env):
    argv = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(argv, cwd=DEPLOY, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def compose():
    done = compose_config(PASSWORDS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    path = tmp_path_factory.mktemp("kubernetes") / "all.yaml"
    subprocess.run([program("kustomize"), "build", DEPLOY / "kubernetes", "-o", path], check=True)
    objects = list(yaml.safe_load_all(path.read_text()))
    pods = [one["spec"]["template"]["spec"] for one in objects if one["kind"] == "Deployment"]
    return path, objects, pods


def run_a_job(cluster, web, first, services):
    """Each service gets a loopback port of its own, in place of a machine of its own."""
    for args in first:
        cluster.pixsieve.run(*args)
    processes, probes = [], []
    for args, port, paths in services:
        local = free_port()
        assert str(port) in " ".join(args)
        moved = [word.replace(str(port), str(local)).replace("0.0.0.0", "127.0.0.1") for word in args]
        processes.append(cluster.start(*moved))
        probes += [f"http://127.0.0.1:{local}{path}" for path in paths]

    def answers(url):
        assert all(process.poll() is None for process in processes), [p.log.read_text() for p in processes]
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False).status_code == 200

    wait_until(lambda: all(map(answers, probes)), 120)
    url = web.add("site.test", "/coffee.png", saved(photo("coffee")))
    assert cluster.pixsieve.json("submit", url, "--wait", *web.options)["clear"] == 1
    for process in processes:
        process.terminate()
    for process in processes:
        process.wait(30)
    assert cluster.live() == []


def test_the_image_holds_every_package_and_does_not_run_as_root():
    lines = [line.split() for line in (DEPLOY / "Dockerfile").read_text().splitlines() if line]
    copied = {name for line in lines if line[0] == "COPY" and "--from" not in line[1] for name in line[1:-1]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert {*project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], "README.md"} <= copied
    assert all((ROOT / name).exists() for name in copied)
    assert [line for line in lines if line[0] == "USER"] == [["USER", "10001:10001"]]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_compose_has_no_default_password(missing):
    done = compose_config({name: value for name, value in PASSWORDS.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_compose_publishes_only_the_api_and_only_on_loopback(compose):
    ports = {
        name: [port["host_ip"] for port in one["ports"]] for name, one in compose.items() if "ports" in one
    }
    assert ports == {"serve": ["127.0.0.1"]}


def test_the_compose_services_run_a_job(compose, new_pixsieve, web):
    services = []
    for name in ("scheduler", "worker", "serve"):
        port, path = re.search(r":(\d+)(/\w+)", compose[name]["healthcheck"]["test"][-1]).groups()
        services.append(Service(compose[name]["command"], int(port), [path]))
        assert compose[name]["environment"] == compose["migrate"]["environment"]
    settings = [word.removeprefix("-c") for word in compose["postgres"]["command"][1:]]
    with Postgres(*settings) as postgres, Broker(*compose["redis"]["command"][1:]) as broker:
        env = compose["worker"]["environment"]
        database = postgres.new_database().partition("@")[2]
        pixsieve = new_pixsieve(env["PIXSIEVE_DATABASE_URL"].replace("postgres:5432/pixsieve", database))
        broker_url = env["PIXSIEVE_BROKER_URL"].replace("redis:6379", f"127.0.0.1:{broker.port}")
        with Cluster(pixsieve, broker_url) as cluster:
            run_a_job(cluster, web, [compose["migrate"]["command"]], services)


def test_the_kubernetes_objects_are_valid_and_limited(kubernetes):
    path, _, pods = kubernetes
    done = subprocess.run([BIN / "kubernetes-validate", "--strict", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert len(pods) == 3
    for pod in pods:
        assert pod["securityContext"]["runAsNonRoot"]
        assert {"startupProbe", "livenessProbe", "readinessProbe"} <= set(pod["containers"][0])
        for container in pod["containers"] + pod.get("initContainers", []):
            assert set(container["resources"]["limits"]) == {"cpu", "memory"}
            assert container["image"].startswith("registry.example/")
        if pod["containers"][0]["args"][0] == "worker":
            assert pod["terminationGracePeriodSeconds"] > Settings.model_fields["drain_seconds"].default + 5


def test_the_kubernetes_pods_run_a_job_and_keda_sees_the_backlog(
    kubernetes, new_pixsieve, postgres_url, broker, web
):
    _, objects, pods = kubernetes
    first = [container["args"] for pod in pods for container in pod.get("initContainers", [])]
    services = [
        Service(
            container["args"],
            container["ports"][0]["containerPort"],
            [probe["httpGet"]["path"] for probe in container.values() if "httpGet" in probe],
        )
        for pod in pods
        for container in pod["containers"]
    ]
    [trigger] = next(one for one in objects if one["kind"] == "ScaledObject")["spec"]["triggers"]
    with Cluster(new_pixsieve(postgres_url), broker.url) as cluster:
        assert trigger["metadata"]["connectionFromEnv"] in cluster.pixsieve.env
        run_a_job(cluster, web, first, services)
        cluster.submit("a.test", "b.test", "c.test")
        with cluster.store.read() as connection:
            assert connection.exec_driver_sql(trigger["metadata"]["query"]).scalar() == 3
        assert b"\npixsieve_backlog_items 3.0\n" in render_metrics(cluster.store)


def test_the_systemd_units_are_valid_and_run_a_job(tmp_path, new_pixsieve, postgres_url, broker, web):
    first, services = [], []
    for unit in (DEPLOY / "systemd").glob("*.service"):
        text = unit.read_text().replace("/opt/pixsieve/bin", str(BIN))
        (tmp_path / unit.name).write_text(text)
        verify = [program("systemd-analyze"), "verify", "--recursive-errors=no", tmp_path / unit.name]
        done = subprocess.run(verify, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        first += [shlex.split(line)[1:] for line in re.findall(r"^ExecStartPre=(.*)", text, re.M)]
        [command] = re.findall(r"^ExecStart=(.*)", text, re.M)
        services.append(Service(shlex.split(command)[1:], int(command[-4:]), ["/health"]))
    assert len({service.port for service in services}) == 3
    variables = re.findall(r"^(\w+)=", (DEPLOY / "systemd" / "environment.example").read_text(), re.M)
    with Cluster(new_pixsieve(postgres_url), broker.url) as cluster:
        assert set(variables) <= set(cluster.pixsieve.env)
        run_a_job(cluster, web, first, services)


def test_a_folder_of_uploads_can_be_shown_to_the_scheduler_and_the_workers(tmp_path):
    files = {"COMPOSE_FILE": "compose.yaml:compose.uploads.yaml", "UPLOADS": "/srv/uploads"}
    services = json.loads(compose_config(PASSWORDS | files).stdout)["services"]
    for name in ("scheduler", "worker"):
        assert services[name]["environment"]["PIXSIEVE_SHARED_PATHS"] == "true"
        assert {one["target"] for one in services[name]["volumes"]} == {"/srv/uploads", "/var/cache/pixsieve"}

    for path in (DEPLOY / "kubernetes").iterdir():
        (tmp_path / path.name).write_text(path.read_text().replace("# - {path: uploads", "- {path: uploads"))
    built = subprocess.check_output([program("kustomize"), "build", tmp_path], text=True)
    mounting = [one["metadata"]["name"] for one in yaml.safe_load_all(built) if "/srv/uploads" in str(one)]
    assert sorted(mounting) == ["scheduler", "worker"]

"""The deploy files that add a watched log pass their validators, and give the service what reading takes."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess

import yaml

from tests.deploy.test_deploy_files import BIN, DEPLOY, PASSWORDS
from tests.support.cluster import Cluster
from tests.support.logs import lookups
from tests.support.programs import free_port, listening, program, wait_until


def output(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_compose_mounts_the_logs_folder_for_the_scheduler_alone_and_only_to_read():
    env = PASSWORDS | {"LOG_FOLDER": "/var/log/pihole", "LOG_NAME": "pihole.log", "LOG_GROUP_ID": "999"}
    files = ["--env-file", os.devnull, "-f", "compose.yaml", "-f", "compose.watch.yaml"]
    config = output(program("docker-compose"), *files, "config", "--format", "json", cwd=DEPLOY, env=env)
    services = json.loads(config)["services"]
    [(name, service)] = [one for one in services.items() if "PIXSIEVE_WATCH" in one[1].get("environment", {})]
    assert (name, service["environment"]["PIXSIEVE_WATCH"]) == ("scheduler", "/logs/pihole.log")
    assert service["group_add"] == ["999"]
    mounts = {mount["target"]: mount.get("read_only", False) for mount in service["volumes"]}
    assert mounts == {"/var/cache/pixsieve": False, "/logs": True}


def test_the_units_that_watch_are_valid_and_join_the_logs_group(tmp_path, pixsieve):
    shutil.copytree(
        DEPLOY / "systemd/pixsieve-scheduler.service.d", tmp_path / "pixsieve-scheduler.service.d"
    )
    for unit in (DEPLOY / "systemd/pixsieve-scheduler.service", DEPLOY / "one-machine/pixsieve.service"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/pixsieve/bin", str(BIN)))
        output(program("systemd-analyze"), "verify", "--recursive-errors=no", tmp_path / unit.name)
    for path in (unit, tmp_path / "pixsieve-scheduler.service.d/watch.conf"):
        assert "\nSupplementaryGroups=pihole\n" in path.read_text()
    pixsieve.run(*shlex.split(re.search(r"^ExecStart=(.*)", unit.read_text(), re.M)[1])[1:], "--help")


def test_the_kubernetes_scheduler_queues_a_host_that_is_sent_to_its_syslog_port(
    tmp_path, new_pixsieve, postgres_url, broker
):
    path, port = tmp_path / "all.yaml", free_port()
    output(program("kustomize"), "build", DEPLOY / "kubernetes-watch", "-o", path)
    output(BIN / "kubernetes-validate", "--strict", path)
    objects = {
        (one["kind"], one["metadata"]["name"]): one["spec"] for one in yaml.safe_load_all(path.read_text())
    }
    [target] = {one["targetPort"] for one in objects["Service", "syslog"]["ports"]}
    watch = objects["Deployment", "scheduler"]["template"]["spec"]["containers"][0]["args"][-1]
    with Cluster(new_pixsieve(postgres_url), broker.url) as cluster:  # with no worker, so nothing is fetched
        cluster.pixsieve.run("migrate")
        cluster.start("scheduler", watch.replace(f"0.0.0.0:{target}", f"127.0.0.1:{port}"))
        wait_until(lambda: listening(port))
        with socket.create_connection(("127.0.0.1", port)) as sender:
            sender.sendall(lookups("new.test").encode())
        [job] = wait_until(lambda: cluster.pixsieve.json("jobs", "list"))
        assert (job["priority"], job["total"]) == (500, 1)

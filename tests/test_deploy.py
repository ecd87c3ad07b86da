"""Each deployment file, checked by its own tool. No container is started."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.cli import TRACETWIN
from tracetwin.config import load_config

ROOT = Path(__file__).parents[1]
DEPLOY = ROOT / "deploy"
SECRETS = {
    "TRACETWIN_TOKEN": "t" * 32,
    "POSTGRES_PASSWORD": "p",
    "GRAFANA_PASSWORD": "g",
    "LANGFUSE_PUBLIC_KEY": "pk",
    "LANGFUSE_SECRET_KEY": "sk",
}


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)


def run(tool, *arguments, succeeds=True):
    program = shutil.which(tool, path=f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip(f"{tool} is not installed")
    result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result


def test_compose_is_valid_with_existing_mounts_and_ports_on_loopback():
    file = DEPLOY / "compose/compose.yaml"
    result = run("docker-compose", "-f", file, "--profile", "demo", "config", "--format", "json")
    services = json.loads(result.stdout)["services"]
    assert len(services) == 6
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        mounts = [volume for volume in service.get("volumes", []) if volume["type"] == "bind"]
        assert all(Path(mount["source"]).exists() for mount in mounts)
    assert load_config(DEPLOY / "compose/config/tracetwin.yaml").auth.required


def test_the_helm_chart_renders_a_config_that_loads(tmp_path):
    chart = DEPLOY / "helm/tracetwin"
    run("helm", "lint", "--strict", chart)
    values = "ingress.enabled=true,ingress.tlsSecret=tls,serviceMonitor.enabled=true"
    rendered = run("helm", "template", "prod", chart, "--set", values).stdout
    kinds = {document["kind"]: document for document in YAML(typ="safe").load_all(rendered)}
    assert {"Deployment", "Secret", "Ingress", "ServiceMonitor"} <= kinds.keys()
    for name, text in kinds["ConfigMap"]["data"].items():
        (tmp_path / name).write_text(text)
    assert load_config(tmp_path / "tracetwin.yaml").public_url == "https://tracetwin.example.com"


def test_the_helm_chart_takes_several_replicas_only_with_postgresql():
    command = ("helm", "template", DEPLOY / "helm/tracetwin", "--set", "replicas=3")
    assert "need PostgreSQL" in run(*command, succeeds=False).stderr
    rendered = run(*command, "--set-literal", "config.database=${DATABASE_URL}").stdout
    assert "PersistentVolumeClaim" not in rendered


def test_the_systemd_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / "tracetwin.service"
    text = (DEPLOY / "systemd/tracetwin.service").read_text()
    unit.write_text(text.replace("/opt/tracetwin/bin/tracetwin", str(TRACETWIN)))
    assert unit.name not in run("systemd-analyze", "verify", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_github_workflow_is_valid():
    assert run("actionlint", DEPLOY / "github/gate.yml").stdout == ""

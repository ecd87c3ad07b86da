"""The dashboards and rules, against Grafana's types and a real Prometheus that scrapes the demo."""

import json
import math
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.cli import TRACETWIN
from tests.support.servers import answers, free_port, running, wait_for

ROOT = Path(__file__).parents[4]
RULES = ROOT / "deploy" / "prometheus"
DASHBOARDS = {file.name: file.read_text() for file in (ROOT / "dashboards" / "json").glob("*.json")}


def promtool(*arguments, **options):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # Classic imports everywhere.
def test_the_json_is_what_the_script_builds():
    from dashboards import build

    assert build.files() == DASHBOARDS


def test_the_json_has_grafanas_types(tmp_path):
    modules = ROOT / "dashboards" / "node_modules"
    if not modules.is_dir():
        pytest.skip("run `npm ci --prefix dashboards` first")
    (tmp_path / "node_modules").symlink_to(modules)

    def errors(texts):
        # JSON has strings where the schema has enums of those strings.
        source = """
            import type { Dashboard } from "@grafana/schema";
            type Json<T> = T extends string ? `${T}` : T extends object
                ? { [K in keyof T]: Json<T[K]> } : T;
        """
        source += "".join(f"const d{n}: Json<Dashboard> = {text};" for n, text in enumerate(texts))
        (tmp_path / "check.ts").write_text(source)
        options = ["--noEmit", "--strict", "--skipLibCheck", "--lib", "es2022", "check.ts"]
        command = [modules / ".bin" / "tsc", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout

    misspelt = DASHBOARDS["tracetwin-check.json"].replace('"gridPos"', '"gridPosition"', 1)
    (only,) = re.findall(r"error TS.*", errors([*DASHBOARDS.values(), misspelt]))
    assert "gridPosition" in only


def test_the_rules_pass_their_tests():
    promtool("check", "config", "prometheus.yml", cwd=RULES)
    promtool("test", "rules", "rules_test.yml", cwd=RULES)


@pytest.fixture(scope="module")
def scraped(tmp_path_factory):
    """The addresses of the demo, once its story is over, and of a Prometheus that watched it."""
    if not shutil.which("prometheus"):
        pytest.skip("Prometheus is not installed")
    folder = tmp_path_factory.mktemp("scraped")
    demo, prometheus = (f"127.0.0.1:{free_port()}" for _ in range(2))
    config = (RULES / "prometheus.yml").read_text().replace("tracetwin:8470", demo)
    (folder / "prometheus.yml").write_text(config.replace("15s", "1s"))
    shutil.copy(RULES / "rules.yml", folder)
    server = ["prometheus", "--config.file=prometheus.yml", f"--web.listen-address={prometheus}"]
    story = [TRACETWIN, "demo", "--folder", folder / "demo", "--listen", demo, "--stay", 600]
    with (
        (folder / "output").open("w") as output,
        running([*server, "--storage.tsdb.path=data"], cwd=folder, stderr=subprocess.DEVNULL),
    ):
        wait_for(lambda: answers(f"http://{prometheus}/-/ready"))
        with running(story, stdout=output):
            wait_for(lambda: "The pages are at" in (folder / "output").read_text(), 240, "the demo")
            yield f"http://{demo}", f"http://{prometheus}"


def query(prometheus, expression):
    answer = httpx.post(f"{prometheus}/api/v1/query", data={"query": expression}).json()
    assert answer["status"] == "success", (expression, answer)
    return [one for one in answer["data"]["result"] if math.isfinite(float(one["value"][1]))]


def test_every_query_has_data_and_every_link_a_page(scraped):
    demo, prometheus = scraped
    regressed = "max_over_time(tracetwin_check_regressed[5m]) == 1"
    labels = wait_for(lambda: query(prometheus, regressed))[0]["metric"]
    values = {"__rate_interval": "5m", "__range": "5m", "pages": demo, **labels}

    def filled(text):
        variable = r"\$\{(?:__field\.labels\.)?(\w+)(?::\w+)?\}|\$(\w+)"
        return re.sub(variable, lambda found: values[found[1] or found[2]], text)

    for dashboard in map(json.loads, DASHBOARDS.values()):
        for variable in dashboard["templating"]["list"][1:]:
            selector, label = re.fullmatch(
                r"label_values\((.+), (\w+)\)", variable["query"]
            ).groups()
            found = {one["metric"][label] for one in query(prometheus, filled(selector))}
            assert values[variable["name"]] in found
        for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
            expression = filled(target["expr"])
            wait_for(lambda e=expression: query(prometheus, e), 10, expression)
    for url in set(re.findall(r'"(\$\{pages.*?)"', "".join(DASHBOARDS.values()))):
        assert httpx.get(filled(url)).status_code == 200, url


def test_the_metrics_pass_promtools_lint_and_are_those_that_rules_and_docs_name(scraped):
    exposed = httpx.get(f"{scraped[0]}/metrics").text
    promtool("check", "metrics", input=exposed)
    names = set(re.findall(r"# TYPE (tracetwin_\w+)", exposed))
    assert set(re.findall(r"tracetwin_\w+", (RULES / "rules.yml").read_text())) <= names
    assert set(re.findall(r"tracetwin_\w+", (ROOT / "docs" / "metrics.md").read_text())) == names


def test_a_link_to_another_dashboard_keeps_the_data_source_and_the_time_range():
    urls = re.findall(r'"(/d/.*?)"', "".join(DASHBOARDS.values()))
    assert urls
    assert all("${datasource:queryparam}" in url and "${__url_time_range}" in url for url in urls)

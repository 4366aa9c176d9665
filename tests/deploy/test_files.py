"""The deployment's files, under their own tools, and the promises that no tool checks."""

import re
import subprocess

import yaml
from deploy.stack import DASHBOARDS, DOCKERFILE, PROMETHEUS, ROOT, SERVICES, tool


def check(name, *arguments):
    done = subprocess.run([tool(name), *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def read(path):
    return yaml.safe_load((ROOT / path).read_text())


def test_compose_takes_its_file():
    check("docker-compose", "--profile", "backup", "config", "--quiet")


def test_promtool_takes_the_settings_and_passes_the_rules():
    check("promtool", "check", "config", "deploy/prometheus/prometheus.yml")
    check("promtool", "test", "rules", "tests/deploy/alerts.test.yml")


def test_every_alert_is_tested_documented_and_says_what_to_do():
    groups = read("deploy/prometheus/alerts.yml")["groups"]
    rules = {rule["alert"]: rule for group in groups for rule in group["rules"]}
    assert all(rule["annotations"].keys() == {"summary", "action"} for rule in rules.values())
    for path in ("tests/deploy/alerts.test.yml", "docs/metrics.md"):
        assert set(re.findall(r"Taxostream[A-Z]\w+", (ROOT / path).read_text())) == rules.keys()


def test_tags_are_pinned_ports_are_on_loopback_and_what_stays_up_is_checked():
    images = [service["image"] for service in SERVICES.values() if "image" in service]
    for image in images + re.findall(r"^FROM (\S+)", DOCKERFILE, re.MULTILINE):
        assert re.search(r":v?\d+\.\d+\.\d+", image)
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert ("healthcheck" in service) == ("restart" in service)
    assert re.search(r"^USER [1-9]", DOCKERFILE, re.MULTILINE)


def test_prometheus_looks_where_each_service_listens_and_nothing_stops_scaling():
    for job in PROMETHEUS["scrape_configs"]:
        (lookup,) = job["dns_sd_configs"]
        (name,) = lookup["names"]
        assert job["job_name"] == f"taxostream-{name}"
        assert f"--metrics-port {lookup['port']}" in " ".join(SERVICES[name]["command"])
    assert not SERVICES["classifier"].keys() & {"ports", "container_name"}


def test_grafana_finds_dashboards_whose_panels_are_described_and_do_not_overlap():
    (provider,) = read("deploy/grafana/provisioning/dashboards/taxostream.yml")["providers"]
    mount = f"./deploy/grafana/dashboards:{provider['options']['path']}:ro"
    assert mount in SERVICES["grafana"]["volumes"]
    assert len({board["uid"] for board in DASHBOARDS}) == 2
    for board in DASHBOARDS:
        cells = []
        for panel in board["panels"]:
            x, y, w, h = (panel["gridPos"][key] for key in "xywh")
            cells += [(across, down) for across in range(x, x + w) for down in range(y, y + h)]
            if panel["type"] != "row":
                assert panel["description"]
                assert panel["fieldConfig"]["defaults"]["unit"]
        assert len(cells) == len(set(cells)) == 24 * (y + h)

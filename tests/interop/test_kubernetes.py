"""The manifests against Kubernetes' own schemas. tests/e2e runs their pipeline."""

import subprocess
from pathlib import Path

from conftest import skip_outside_ci
from harness import peers
from harness.process import PATIENCE_SECONDS

MANIFESTS = Path(__file__).resolve().parents[2] / "resources/kubernetes"


def validate(*files: Path) -> subprocess.CompletedProcess:
    with skip_outside_ci():
        program = peers.install("kubernetes.txt") / "bin/kubernetes-validate"
    command = [program, "--strict", "--kubernetes-version", "1.37", *files]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def test_the_manifests_fit_the_schemas():
    # KEDA's kind is not among them.
    done = validate(*(path for path in MANIFESTS.glob("*.yaml") if path.name != "scaler.yaml"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("passed") == 4, done.stdout


def test_a_misspelt_field_does_not(tmp_path):
    text = (MANIFESTS / "deployment.yaml").read_text()
    (tmp_path / "d.yaml").write_text(text.replace("livenessProbe", "livelinessProbe"))
    done = validate(tmp_path / "d.yaml")
    assert done.returncode != 0
    assert "livelinessProbe" in done.stdout + done.stderr
